"""Plain functions that put the steps in order and return plain data, grouped by job."""
