"""`compare` with several candidates: each against the last system, and then their standings among themselves."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from judgehouse.flows.decide.compare import Weighed
from judgehouse.flows.query.results import Comparison
from judgehouse.flows.query.variants import Variants
from judgehouse.heads.gates.variants import standings


def ranked(weighed: Sequence[Weighed]) -> Variants:
    baseline = weighed[0].comparison.question.other_system
    in_order = sorted(weighed, key=lambda each: (-each.showing.rate.value if each.showing else 1, each.system))
    showings = {each.system: each.showing for each in in_order if each.showing}
    places = standings(showings, baseline, len(weighed)) if showings else {}
    placed = [replace(w.comparison, rows=[w.comparison.row | {"standing": places.get(w.system)}]) for w in in_order]
    deciding, last = Variants(placed, places).deciding, max(each.answered_at for each in placed)
    # The pages and the report lead with the latest record, which must be the one that the gate's outcome rests on.
    ages = (timedelta(microseconds=0 if each is deciding else place) for place, each in enumerate(placed, start=1))
    dated = [replace(c, rows=[c.row | {c.TIME: last - age}]) for c, age in zip(placed, ages, strict=True)]
    return Variants(dated, places)


def records_of(variants: Variants) -> list[Comparison]:
    """The comparison that decides is recorded with the words of the whole answer, and the others end with them."""
    verdict, reason = variants.verdict, variants.reason
    return [
        replace(each, verdict=verdict, reason=reason)
        if each is variants.deciding
        else replace(each, details=[*each.details, f"Of all candidates together: {verdict}"])
        for each in variants.comparisons
    ]
