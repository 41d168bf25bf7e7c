"""`compare` with several candidates: each against the last system, and then their standings among themselves."""

from collections.abc import Sequence
from dataclasses import replace

from judgehouse.flows.decide.compare import Weighed
from judgehouse.flows.messages.variants import standings_in_words
from judgehouse.flows.query.variants import Variants
from judgehouse.heads.gates.variants import standings


def ranked(weighed: Sequence[Weighed]) -> Variants:
    """Each comparison gets its standing and the sentence on all, so that its record has them."""
    baseline = weighed[0].comparison.question.other_system
    in_order = sorted(weighed, key=lambda each: (not each.showing, -(each.comparison.win_rate or 0), each.system))
    showings = {each.system: each.showing for each in in_order if each.showing}
    places = standings(showings, baseline, len(weighed)) if showings else {}
    verdict, reason = standings_in_words(places, [each.comparison.row for each in in_order])
    comparisons = [
        replace(
            each.comparison,
            rows=[each.comparison.row | {"standing": places.get(each.system)}],
            details=[*each.comparison.details, f"{verdict} {reason}"],
        )
        for each in in_order
    ]
    return Variants(comparisons, verdict, reason, places)
