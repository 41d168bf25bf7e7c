"""How figures and texts are written for people, in the terminal, the report and the dashboard."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

SHARES = frozenset(
    """accuracy coverage ci_low ci_high win_rate rival_accuracy agreement cost_share asked_share budget stack baer
    with_routing without_inversion gain value unbiased confidence delta label_win_rate adds both_wrong routed margin
    both_wrong_by_chance challenger_accuracy holder_accuracy selection_gain calibration_gain standard_error
    delta_spread own_delta other_delta self_preference judge_win_rate
    blend baer_paper needed_gain before after challenger_cv_score holder_cv_score development_accuracy
    training_accuracy""".split()  # noqa: SIM905
)
_PLAIN_WORDS = {"protocol": "way of asking", "protocols": "ways of asking", "expert_value": "value", "mark": "required"}
_TURN = re.compile(r"(?m)^((?:User|Assistant|System|Tool):) (?=[\W\d_]*(\w))")


def with_directions(text: str) -> str:
    """A line runs in the direction of its first letter, so a right-to-left turn goes under its speaker's name."""
    return _TURN.sub(lambda m: f"{m[1]}\n" if unicodedata.bidirectional(m[2]) in ("R", "AL") else m[0], text)


def header(column: str) -> str:
    return _PLAIN_WORDS.get(column, column.removeprefix("is_").replace("_", " "))


def topic(name: str) -> str:
    """Of a finding."""
    return "learning" if name == "head" else name


def is_share(column: str) -> bool:
    name = column.removesuffix("_low").removesuffix("_high")
    return column in SHARES or name in (
        "accuracy",
        "agreement",
        "balanced_accuracy",
        "pass_rate",
        "share_of_yes",
        "win_rate",
    )


def figure(record: Mapping[str, Any], column: str, as_share: bool | None = None) -> str:
    """A column that ends in `_low` is written as its whole interval. Its name says if it is a share, unless told."""
    ends = [column, f"{column[:-3]}high"] if column.endswith("_low") and record[column] is not None else [column]
    style = {True: "pass_rate", False: "mean", None: column}[as_share]
    return " to ".join(number(record[end], style) for end in ends)


def number(value: Any, column: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, int):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if is_share(column):
        return f"{value:.1%}"
    if column.startswith("rating") or abs(value) >= 100:
        return f"{value:.0f}"
    return f"{value:.3g}" if column.startswith("cost") or column.endswith("per_item") else f"{value:.3f}"
