"""What the product says of its results, in words. Every front end shows these same sentences."""
