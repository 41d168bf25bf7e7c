"""The ways in which people write labels and verdicts, in one column or in one for each annotator."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NoReturn

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import ANSWERS, KINDS, PAIRS, Kind
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.fields import Fields, as_text, is_blank
from judgehouse.ingest.readers.rows import Row, RowError

_GRADE = re.compile(r"([2-9]|10)([.,]\d+)?")
_NUMBER = re.compile(r"[-+\u2212]?\d+([.,]\d+)?")
_SIGNED = "`--label 1=a --label 0=tie --label=-1=b`, or `--label 0=a --label 1=b --label=-1=tie`"
_UNSIGNED = "`--label 0=a --label 1=b --label 2=tie`, or `--label 0=tie --label 1=a --label 2=b`"


@lru_cache(maxsize=1024)
def spelling(text: str) -> str:
    """Return a label without its case, spaces, underscores, brackets and trailing ".0", which make no difference."""
    return re.sub(r"[\s_()\[\]]+|(?<=[a-z])-|\.0*$", "", text.strip().casefold())


def meaning_of(fields: Fields, written: str) -> str:
    """Return what `--label` says that this grade means, or else the grade."""
    labels = fields.options.labels
    _check_number(fields, written, [key for key, meaning in labels.items() if _NUMBER.fullmatch(spelling(meaning))])
    return next((meaning for key, meaning in labels.items() if spelling(key) == spelling(written)), written)


def has_meaning(fields: Fields, written: str) -> bool:
    return spelling(written[:200]) in map(spelling, fields.options.labels)


def read_label(
    fields: Fields, value: Any, kind: Kind | None, systems: Sequence[str | None] = ()
) -> tuple[int | None, Kind | None]:
    """Return 1, -1, 0 for a tie or None for a blank, and the kind of item that the spelling is for.

    Raises InputError if the file's way of writing labels is ambiguous, as no row can then be trusted.
    """
    if is_blank(value):
        return None, kind
    written = as_text(value, "the label").strip()
    given = {spelling(key): spelling(meaning) for key, meaning in fields.options.labels.items()}
    key = spelling(written[:200])
    _check_number(fields, written, given)
    if key in given:
        if (key := given[key]) == "blank":
            return None, kind
    elif key in ("-1", "0") and value is fields.get("label") and (signed := _signed(fields, int(key), kind)):
        return signed
    elif kind and key in kind.ambiguous:
        raise InputError(
            f"{fields.origin}: the label {written} is ambiguous on {kind}, as files number the responses and a tie in "
            f"many ways. Say what every number in the file means, as in {_SIGNED if key == '-1' else _UNSIGNED} "
            "(in the settings: labels = {0 = '...', 1 = '...'})."
        )
    kinds = [known for known in KINDS.values() if kind in (None, known) and key in known.spellings]
    by_system = (1, -1)[systems.index(written)] if systems.count(written) == 1 else None
    if kinds and by_system not in (None, kinds[0].spellings[key]) and spelling(written) not in given:
        raise InputError(
            f"{fields.origin}: the label {written!r} names one response by its place, and the other by its system. "
            "If labels name places, say so with --label SPELLING=a and --label SPELLING=b. If not, rename the systems."
        )
    if kinds:
        return kinds[0].spellings[key], kinds[0] if len(kinds) == 1 else None
    if not by_system:
        _refuse(fields, written, key, kind)
    return by_system, kind


def _refuse(fields: Fields, written: str, key: str, kind: Kind | None) -> NoReturn:
    advice = kind.advice if kind else ", or ".join(known.advice for known in KINDS.values() if known.spellings)
    if _GRADE.fullmatch(key):
        # Not a bad row to skip: on such a scale, the 1 of the next row is the worst grade, and no yes.
        raise InputError(
            f"{fields.origin}: {written} is a grade on a scale, and here a label is {advice}. Give the benchmark a "
            "criterion with a scale, like scale = [1, 5], or say what every number in the file means with "
            "--label NUMBER=MEANING."
        )
    if key == "-1":
        # Not a bad row to skip either: it may stand for every wrong answer.
        raise InputError(
            f"{fields.origin}: the label -1 is ambiguous, as it may mark a wrong answer or a missing label. Say what "
            "every number in the file means, as in `--label 1=true --label=-1=false`, or `--label 1=true "
            "--label 0=false --label=-1=blank`."
        )
    raise RowError(
        f"{written[:40]!r} is not a label that we know. Write {advice}, or say what it means with "
        "--label SPELLING=MEANING. If it is no label at all, the row's columns may be shifted."
    )


def _check_number(fields: Fields, written: str, given: Iterable[str]) -> None:
    """Once a number has been given a meaning, the others no longer have their usual ones."""
    numbers = [key for key in given if _NUMBER.fullmatch(spelling(key))]
    if numbers and _NUMBER.fullmatch(key := spelling(written[:200])) and not has_meaning(fields, written):
        raise InputError(
            f"{fields.origin}: the label {written[:40]} is ambiguous, as --label gives a meaning to "
            f"{' and '.join(numbers)} but not to {key}. Give every number in the file one: add "
            f"--label{'=' if key.startswith('-') else ' '}{key}=MEANING. The meaning `blank` is no label."
        )


def _signed(fields: Fields, label: int, kind: Kind | None) -> tuple[int, Kind | None] | None:
    """Read -1 and 0 as the published tables write them, if the file shows that it follows those.

    Elsewhere -1 may mark a tie or a missing label, and 0 the first response or a wrong answer.
    """
    is_ours = fields.columns.get("id") == "item_id" and fields.columns["label"] == "label"
    if not is_ours and fields.has("prompt"):
        return None
    if label == -1:
        return label, kind
    if is_ours and kind is not ANSWERS and (fields.has_columns("is_random_label") or fields.has_minus_one()):
        return label, PAIRS
    if not fields.options.criteria and fields.has_minus_one():
        raise InputError(
            f"{fields.origin}: the label 0 is ambiguous in a file that also has -1. Say what every number in the "
            f"file means, as in {_SIGNED}."
        )
    return None


def by_annotator(fields: Fields) -> Iterator[Fields]:
    """Give the row once for each label in those columns, and once for its other labels."""
    options = fields.options
    if not options.annotators:
        yield fields
        return
    present = {fold(column): column for column in fields.values}
    voters = {
        name: [present[fold(c)] for c in columns if fold(c) in present] for name, columns in options.annotators.items()
    }
    rest = {column: value for column, value in fields.values.items() if not any(column in cs for cs in voters.values())}
    # The layouts look for each name's labels in the last of its columns.
    last = {name: columns[-1] for name, columns in options.annotators.items()}
    rest |= dict.fromkeys(last.values())
    columns = {**fields.columns, **({"label": last["label"]} if "label" in last else {})}
    votes = [(name, column) for name in voters for column in voters[name] if not is_blank(fields.values[column])]
    wanted = {fold(options.criterion_columns.get(name, name)) for name in options.judged}
    others = [column for column in rest if fold(column) in wanted and not is_blank(rest[column])]
    if others or not votes:
        yield Fields(Row(fields.origin, rest, fields.tool), columns, fields.source, options, fields.has_minus_one)
    who = columns.get("annotator", "annotator")
    for name, column in votes:
        values = rest | dict.fromkeys(others) | {last[name]: fields.values[column], who: column}
        yield Fields(
            Row(fields.origin, values, fields.tool),
            columns | {"annotator": who},
            fields.source,
            options,
            fields.has_minus_one,
        )
