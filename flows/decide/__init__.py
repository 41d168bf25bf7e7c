"""A frozen head at work: `predict`, `compare`, and the sheets whose labels correct it."""
