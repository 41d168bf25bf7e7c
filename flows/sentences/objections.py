"""Why another reading of a gate's rows stops its pass, in words."""

from collections.abc import Sequence

from judgehouse.flows.sentences.phrases import and_more
from judgehouse.heads.gates.cross_checks import Objection


def disputed(labelled: int, figure: str) -> str:
    return f"the {labelled:,} labels at hand dispute that: as a random sample, they would give {figure}"


def other_reading(objection: Objection, figure: str | None, newest_files: Sequence[str]) -> tuple[str, str]:
    """Return what follows "but", and the next step."""
    gives = figure or "no verdict"
    if objection.fault == "repeats":
        return (
            f"that rests on repeated prompts: with each of the {objection.prompts:,} counted once, it is {gives}",
            "remove the rows that are repeated by mistake, or give every prompt as many samples.",
        )
    where = f", from {and_more(newest_files, 2)}," if newest_files else ""
    return (
        f"that rests on earlier responses: those that were added last{where} give {gives} "
        f"on {objection.prompts:,} prompts",
        "if the earlier responses are out of date, add each system's latest with one `add --replace`. "
        "If all are one set, add them with one command.",
    )
