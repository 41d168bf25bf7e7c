"""The Prefect flow, and starting it. Prefect reads its settings as it is imported, so only `flow` imports it early."""
