"""The words that depend on which end of a criterion is the good one."""

from typing import NamedTuple

from judgehouse.ingest.settings.harm import lacks_direction

LOWER_IS_BETTER = "Lower is better."


class Wording(NamedTuple):
    good_side: str
    """Of a mark."""
    bad_side: str
    bad: str
    worst: str
    rate: str
    """This and the rest are for pass or fail: the name of a mean, of one value, and of the labels 1 and 0."""
    chance: str
    yes: str
    no: str


_HIGHER = Wording("above", "below", "low", "lowest", "pass rate", "chance of passing", "pass", "fail")
_LOWER = Wording("below", "above", "high", "highest", "share of Yes", "chance of Yes", "yes", "no")


def wording(better: str | None) -> Wording:
    return _LOWER if better == "lower" else _HIGHER


def label_words(name: str, question: str, better: str | None) -> tuple[str, str]:
    """The labels 1 and 0. Where Yes is bad, or may turn out to be, "pass" would be given for the other answer."""
    words = _LOWER if lacks_direction(name, question, better) else wording(better)
    return words.yes, words.no


def how_to_answer(name: str, question: str, scale: tuple[int, int] | None, better: str | None) -> str:
    if not scale:
        return " or ".join(label_words(name, question, better))
    return f"from {scale[0]} (least) to {scale[1]} (most)" if better == "lower" else f"from {scale[0]} to {scale[1]}"


def assumed(name: str, question: str, better: str | None) -> list[str]:
    """The note for a criterion that `check` would stop at, and none for any other."""
    if not lacks_direction(name, question, better):
        return []
    return [
        f"{name} seems to ask about something bad, and has no direction, so Yes or a high grade counts as good here. "
        'Set better = "lower" or "higher" on it in judgehouse.toml.'
    ]


def direction_notes(name: str, question: str, better: str | None) -> list[str]:
    """What stands beside a criterion's figures, unless high is plainly good."""
    return [LOWER_IS_BETTER] if better == "lower" else assumed(name, question, better)
