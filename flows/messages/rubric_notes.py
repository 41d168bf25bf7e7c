"""The notes that stand beside a rubric condition's figures. One about a criterion begins with its name."""

from collections.abc import Mapping

from judgehouse.heads.frozen import FEWEST_LABELS, FEWEST_PER_CLASS, FEWEST_PROMPTS
from judgehouse.heads.rubrics.documents import CriterionHead


def head_notes(criteria: Mapping[str, CriterionHead]) -> list[str]:
    notes = []
    for name, head in criteria.items():
        if not head.validated:
            notes.append(f"{name}: Not validated: baer is the plain mean. {_lack(head.labels)}")
        elif head.labels < 100:
            notes.append(f"{name}: Fitted on only {head.labels} labels: expect the choice of head to be unsteady.")
    return notes


def _lack(labels: int) -> str:
    if labels < FEWEST_LABELS:
        return f"A head needs {FEWEST_LABELS} development labels, and has {labels}."
    return (
        f"Its {labels:,} development labels are too much alike: they must cover {FEWEST_PROMPTS} prompts, and "
        f"{FEWEST_PER_CLASS} must differ from the commonest label."
    )


def fell_back(criterion: str, reason: str) -> str:
    return f"{criterion}: Not validated: baer is the plain mean, as {reason}. Undo that, or name another head."


def stood_in(criterion: str, items: int) -> str:
    return (
        f"{criterion}: The head ridge inverts experts, which may hold only for the data that it was fitted on. So "
        f"rescaled scores {items:,} items of other data in its place. `trust_head = true` in the benchmark's settings "
        "keeps it."
    )
