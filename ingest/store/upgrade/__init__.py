"""All that knows what earlier releases stored. It converts that once, as a store is migrated or a head is read."""
