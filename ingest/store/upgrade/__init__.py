"""All that knows what earlier releases stored: a migration's `backfill`, and rows `misread` or `erased`."""
