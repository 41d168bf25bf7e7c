"""Asking judges: what to ask (`run_plan`, `plan`), asking it (`run`), and scoring with a frozen head (`scorer`)."""
