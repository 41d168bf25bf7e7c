"""Finds the slices on which a system is surely worse."""

from collections.abc import Iterator, Mapping
from math import hypot
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.error_models import Estimate, Relation, system_means
from judgehouse.heads.evidence import Floats, Integers
from judgehouse.heads.gates.grades import Responses, Ruling
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS

Key = TypeVar("Key")

FALSE_ALARMS = 0.025
"""How often any of the slices may be called worse when none is."""


class Slice(NamedTuple):
    slice: str
    n: int
    wins: int
    ties: int
    losses: int
    missing: int
    win_rate: float | None
    ci_low: float | None
    ci_high: float | None
    finding: Literal["worse", "not surely worse", "too small", "too few verdicts"]


def slices(shares: Floats, prompts: Integers, names: NDArray[Any], mark: float) -> list[Slice]:
    """Test each against the mark, with Holm's correction for their number. The lowest rates come first."""
    found, chances = {}, {}
    for name, rows in rows_by_name(names):
        known = rows[~np.isnan(shares[rows])]
        signs = np.sign(shares[known] - 0.5)
        counts = len(rows), int(sum(signs > 0)), int(sum(signs == 0)), int(sum(signs < 0)), len(rows) - len(known)
        is_small = len(set(prompts[rows])) < FEWEST_PROMPTS
        found[name] = Slice(name, *counts, None, None, None, "too small" if is_small else "too few verdicts")
        if len(known) and (mean := mean_by_prompt(shares[known], prompts[known])):
            found[name] = Slice(name, *counts, mean.value, *mean.share_interval, found[name].finding)
            if mean.prompts >= FEWEST_PROMPTS:
                chances[name] = mean.chance_of_so_few(min(max(mark, 1e-9), 0.5))
    worse = by_holm(chances)
    for name in chances:
        found[name] = found[name]._replace(finding="worse" if name in worse else "not surely worse")
    return sorted(found.values(), key=lambda own: (own.slice not in chances, own.win_rate or 0, own.slice))


def rows_by_name(names: NDArray[Any]) -> Iterator[tuple[str, Integers]]:
    order = np.argsort(names, kind="stable")
    distinct, starts = np.unique(names[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)


def by_holm(chances: Mapping[Key, float]) -> set[Key]:
    """Return those whose chances are too small for luck, given how many there are."""
    found = set()
    for turn, name in enumerate(sorted(chances, key=chances.__getitem__)):
        if chances[name] > FALSE_ALARMS / (len(chances) - turn):
            break
        found.add(name)
    return found


class Part(NamedTuple):
    name: str
    n: int
    missing: int
    estimate: Estimate | None
    is_small: bool
    chance: float | None
    """Of so low a mean, if its true mean is at the mark. None without a mark, or with too few verdicts."""


def parts(
    responses: Responses, names: NDArray[Any], mark: float | None, ruling: Ruling, relation: Relation | None
) -> Iterator[Part]:
    """What the system made unjudgeable counts as the lowest value. Labels stand in for a judge that is in doubt."""
    said = responses.said if relation else responses.said._replace(value=responses.grade)
    if ruling.doubt or not np.isnan(responses.label[responses.is_answered]).any():
        said, relation = said._replace(grade=responses.label, value=responses.label), None
    values = said.value
    least, most = 0.0, 1.0
    if relation:
        least, most = np.nanmin([*values, relation.least_value]), np.nanmax([*values, relation.most_value])
        if mark is not None:
            expected, reach, _, _ = relation.band(mark)
            expected = min(expected, (mark - relation.calibration[0]) / relation.calibration[1])
            mark = (expected - hypot(reach, relation.system_reach) - least) / (most - least)
    if mark is not None:
        is_lost = responses.is_forfeit & np.isnan(values)
        values = np.where(is_lost, least, values)
        said = said._replace(grade=np.where(is_lost, 0, said.grade), value=values)
    for name, rows in rows_by_name(names):
        known, chance = rows[~np.isnan(values[rows])], None
        means = system_means(said.take(known), relation)
        if mark is not None and len(set(responses.prompt[known])) >= FEWEST_PROMPTS:
            mean = mean_by_prompt((values[known] - least) / (most - least), responses.prompt[known])
            chance = mean.chance_of_so_few(float(np.clip(mark, 1e-9, 1 - 1e-9)))
        missing, is_small = int((~responses.is_covered[rows]).sum()), len(set(responses.prompt[rows])) < FEWEST_PROMPTS
        yield Part(name, len(rows), missing, means.get("errors") or means.get("none"), is_small, chance)
