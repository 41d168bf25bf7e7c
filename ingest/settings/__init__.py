"""What judgehouse.toml may say (`schema`), and reading it (`loading`)."""

SETTINGS_FILE = "judgehouse.toml"
