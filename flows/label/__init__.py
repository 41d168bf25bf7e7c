"""Labelling: the order of items, a person's sitting at a queue, and whether new guidelines helped."""
