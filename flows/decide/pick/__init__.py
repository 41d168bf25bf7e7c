"""`pick`: the best of each prompt's responses, at a number of calls that is linear in them."""
