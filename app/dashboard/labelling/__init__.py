"""The pages for labelling, and for testing an edit of the guidelines."""

import os

SWITCH = "JUDGEHOUSE_LABELLING"


def pages() -> list[str]:
    """Only `ui --label` serves the one that writes."""
    return ["guidelines", "label"] if os.environ.get(SWITCH) else ["guidelines"]
