"""`build`: from the raw store to a published warehouse, with no model call. `steps` has its order."""
