"""Systems by their win rates (`standings`) and Bradley-Terry `ratings`."""
