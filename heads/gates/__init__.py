"""Whether one system may replace another: the `decision`, its `slices`, and its `power`."""
