"""Finds the slices on which a system is surely below a mark."""

from collections.abc import Iterator
from math import hypot
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from judgehouse.heads.gates.slices import rows_by_name
from judgehouse.heads.rubrics.gate import Responses, Ruling
from judgehouse.heads.rubrics.relation import Estimate, Relation, system_means
from judgehouse.heads.statistics import mean_by_prompt
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS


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
