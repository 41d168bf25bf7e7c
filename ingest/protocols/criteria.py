"""A protocol put to one criterion. To all other code it is a protocol like any other, named `rate:coherence`."""

from collections.abc import Mapping
from dataclasses import replace
from string import ascii_uppercase

from judgehouse.ingest.kinds import RESPONSES
from judgehouse.ingest.protocols.definition import TEMPLATES, Protocol, template
from judgehouse.ingest.settings.criteria import Criterion, judged

MOST_STEPS = 11
"""A longer scale is asked at so many evenly spaced grades. The verdict, an expected value, may fall between."""

_CHOICES = (TEMPLATES / "_choices.j2").read_text(encoding="utf-8")


def join_name(protocol: str, criterion: str) -> str:
    return f"{protocol}:{criterion}"


def split_name(name: str) -> tuple[str, str | None]:
    protocol, colon, criterion = name.rpartition(":")
    return (protocol, criterion) if colon else (name, None)


def for_criteria(protocols: Mapping[str, Protocol], criteria: Mapping[str, Criterion]) -> dict[str, Protocol]:
    """Put those of the protocols that are for responses to each criterion that needs a judge."""
    return {
        join_name(name, criterion_name): for_criterion(protocol, criterion)
        for name, protocol in protocols.items()
        if protocol.kind == RESPONSES.name
        for criterion_name, criterion in judged(criteria).items()
        # A claim is asked whether it is supported, so Yes is the good answer there.
        if (criterion.claims and not criterion.is_lower_better) or protocol.sees != "claims"
    }


def for_criterion(protocol: Protocol, criterion: Criterion) -> Protocol:
    """Return a protocol put to one criterion.

    It holds only what shapes the calls, so a new name or threshold outdates none.
    """
    grades = _grades(criterion) if criterion.scale and protocol.sees != "claims" else {}
    levels = {float(step): level for step, level in criterion.levels.items()}
    steps = [(label, f"{grade:g}", levels.get(grade)) for label, grade in grades.items()]
    ends = ("least", "most") if criterion.is_lower_better else ("worst", "best")
    choices = template(_CHOICES).render(steps=steps, ends=ends).strip()
    asked = {"criterion": criterion.question.strip(), "choices": choices}
    labels = {label: 2 * criterion.share(grade) - 1 for label, grade in grades.items()} or {"Yes": 1.0, "No": -1.0}
    return replace(protocol, labels=labels, asked=asked | {"verdict": "scale" if criterion.scale else "pass"})


def _grades(criterion: Criterion) -> dict[str, float]:
    """A label is read from one token, and "10" begins as "1" does. Such a scale gets letters."""
    if 0 <= criterion.low < criterion.high <= 9:
        return {str(step): step for step in range(criterion.low, criterion.high + 1)}
    gaps = min(criterion.high - criterion.low, MOST_STEPS - 1)
    grades = {round(criterion.value(step / gaps), 6) for step in range(gaps + 1)} | criterion.levels.keys()
    return dict(zip(ascii_uppercase, sorted(grades), strict=False))
