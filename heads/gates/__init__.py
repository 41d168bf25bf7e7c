"""Whether a system may ship: one `contract`, on `win_rates` or on `grades`, with cross-checks, slices and power."""
