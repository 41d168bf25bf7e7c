"""Why another reading of a gate's rows stops its pass, in words."""

from collections.abc import Sequence

from judgehouse.flows.messages.phrases import and_more
from judgehouse.heads.gates.cross_checks import Objection

_DROP = (
    "drop the earlier ones: take them out of the benchmark's `files`, or `add --replace` each system's latest at once."
)
HELD_BACK = (
    f"the latest response to each prompt would meet the gate, but earlier ones count too. If they should not, {_DROP}"
)


def disputed(labelled: int, figure: str) -> str:
    return f"the {labelled:,} labels at hand dispute that: as a random sample, they would give {figure}"


def other_reading(objection: Objection, figure: str | None, last_files: Sequence[str]) -> tuple[str, str]:
    """Return what follows "but", and the next step."""
    gives = figure or "no verdict"
    if objection.fault == "repeats":
        return (
            f"that rests on repeated prompts: with each of the {objection.prompts:,} counted once, it is {gives}",
            "remove the rows that are repeated by mistake, or give every prompt as many samples.",
        )
    if objection.fault == "earlier":
        return (
            f"that rests on earlier responses: by the latest to each of {objection.prompts:,} prompts, it is {gives}",
            f"go by the latest, as earlier responses cannot carry a gate. To see their own answer, {_DROP}",
        )
    return (
        f"that rests on earlier files: those that came last, {and_more(last_files, 2)}, give {gives} "
        f"on {objection.prompts:,} prompts",
        f"if all the files are one set, `add` them with one command. If not, {_DROP}",
    )
