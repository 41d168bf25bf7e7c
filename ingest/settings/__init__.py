"""What judgehouse.toml may say (`schema`), and reading it (`loading`)."""

SETTINGS_FILE = "judgehouse.toml"

FUNCTION_NAME = r"(.+\.py|[^\W\d][\w.]*):[^\W\d][\w.]*"
"""The pattern of `module:name` and `file.py:name`."""
