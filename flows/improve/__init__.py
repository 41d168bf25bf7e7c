"""Has a model read what went wrong: `align` drafts guidelines from labels, and `themes` groups failures."""
