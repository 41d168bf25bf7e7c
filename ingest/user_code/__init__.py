"""Finds and runs the user's own functions and commands. Only settings and flags name them, and never data."""
