"""Asking models: what to ask (`run_plan`), what it will cost (`estimate`), asking it (`run`), and scoring (`scorer`).

A request goes from `work` through `scheduler` and `calls` to `backends`.
"""
