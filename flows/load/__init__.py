"""Data in and out: `add`, `import`, `generate` and `export`."""
