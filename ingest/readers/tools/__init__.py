"""Other tools' rows, translated into our fields for the plain layouts. A new tool is an entry in `table`."""
