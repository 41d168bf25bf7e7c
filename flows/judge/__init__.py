"""Asking judges: what to ask (`agenda`, `plan`), asking it (`run`), and scoring with a frozen head (`scorer`)."""
