"""Labelling: the order of items, a person's session at a queue, and whether new guidelines helped."""
