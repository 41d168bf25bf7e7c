"""The layouts of a benchmark with criteria: responses, their labels, and verdicts on them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

from judgehouse.ingest import kinds
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.protocols.criteria import join_name
from judgehouse.ingest.readers.column_use import check_left_out
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.conversations import system_of
from judgehouse.ingest.readers.fields import Fields, as_text, is_blank
from judgehouse.ingest.readers.labels import meaning_of, read_label, spelling
from judgehouse.ingest.readers.layouts import judgments, plain
from judgehouse.ingest.readers.layouts.plain import Layout
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, Label, Verdict

_NO_LABEL = {"n/a", "#n/a", "na", "n.a", "-", "\u2013", "\u2014", "null", "none", "nan", "notapplicable"}
_NUMBER = re.compile(r"([+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?)(?:\s*(?:/|of|out of)\s*(\d+))?")
_GOOD_OR_BAD = {"pass", "fail", "correct", "incorrect", "wrong"}
"""These judge the response, where yes, true and 1 answer the question."""
_VERDICT_FIELDS = (*judgments.FIELDS, "criterion")


def _columns(fields: Fields) -> dict[str, str]:
    """Return the criteria that have a column of labels, each with that column."""
    present, named = {fold(column): column for column in fields.values}, fields.options.criterion_columns
    wanted = {name: fold(named.get(name, name)) for name in fields.options.judged}
    # Another tool's scores are verdicts. They are labels only where `add` is told so.
    scores = {score.column for score in fields.tool.scores}
    taken = scores | {present.get(fold(column)) for column in fields.options.columns.values()}
    columns = {name: present[column] for name, column in wanted.items() if column in present}
    return {name: column for name, column in columns.items() if column not in taken or name in named}


def _criterion(fields: Fields) -> str:
    """The criterion that a row's one label or verdict is for."""
    declared = {fold(name): name for name in fields.options.judged}
    if (written := fields.name("criterion")) is None and len(declared) == 1:
        return next(iter(declared.values()))
    if written is None:
        raise RowError(f"it names no criterion. Add a `criterion` column, with one of {', '.join(declared.values())}.")
    if fold(written) not in declared:
        known = unknown("criterion", written[:64], declared.values())
        raise RowError(f"{known} Declare it in the benchmark's criteria in judgehouse.toml, or correct the row.")
    return declared[fold(written)]


def grade(fields: Fields, value: Any, name: str) -> float | None:
    """Return a label or verdict on the criterion's scale; for pass or fail, 1 for Yes or 0 for No."""
    if is_blank(value) or spelling(written := as_text(value, f"the label for {name}")[:200].strip()) in _NO_LABEL:
        return None
    if not (criterion := fields.options.criteria[name]).scale:
        sign, _ = read_label(fields, value, kinds.ANSWERS)
        if sign is None:
            return None
        is_good_or_bad = spelling(meaning_of(fields, written)) in _GOOD_OR_BAD
        return criterion.from_goodness(float(sign > 0)) if is_good_or_bad else float(sign > 0)
    written = meaning_of(fields, written)
    if step := [step for step, level in criterion.levels.items() if fold(level) == fold(written)]:
        return float(step[0])
    match = _NUMBER.fullmatch(written)
    if match and int(match[2] or criterion.high) == criterion.high:
        number = float(match[1].replace(",", "."))
        # An expected value may pass the end of its scale by a rounding error.
        if criterion.low - 1e-6 <= number <= criterion.high + 1e-6:
            return float(min(max(number, criterion.low), criterion.high))
    raise RowError(
        f"{name} is {written[:40]!r}, and its scale runs {criterion.range_in_words}. Write a number on it, leave it "
        "empty, or say what it means with --label SPELLING=NUMBER."
    )


def _has_label(fields: Fields) -> bool:
    """Whether one column holds the labels of any criterion. One named `correct` or `winner` says nothing of others."""
    column, criteria = fields.columns.get("label"), fields.options.judged
    if column is None or not criteria or column in _columns(fields).values():
        return False
    is_named = "label" in fields.options.map or "label" in fold(column)
    return is_named or fields.has("criterion") or fold(column) in {fold(f"is_{name}") for name in criteria}


def _grades(fields: Fields) -> dict[str, float]:
    written = {name: fields.values[column] for name, column in _columns(fields).items()}
    if _has_label(fields) and not is_blank(fields.get("label")):
        written[_criterion(fields)] = fields.get("label")
    return {name: label for name, value in written.items() if (label := grade(fields, value, name)) is not None}


def response(fields: Fields, used: tuple[str, ...] = ("criterion",)) -> Item:
    response = plain.response_of(fields, "response", system_of(fields))
    dropped = _columns(fields).values()
    item = plain.make_item(
        fields, kinds.RESPONSES, plain.prompt_of(fields), [response], (*plain.ANSWER, *used), dropped
    )
    item.references, item.grades = plain.references(fields), _grades(fields)
    if (column := fields.columns.get("label")) and column not in dropped and not _has_label(fields):
        item.extra |= {} if is_blank(fields.get("label")) else {column: fields.name("label")}
    check_left_out(fields, item)
    return item


def _labels(fields: Fields) -> Iterator[Label]:
    key = "draw_id" if fields.has("draw_id") else "id"
    if not (name := fields.name(key)):
        raise RowError(f"its {key} is empty, so its labels have no item. Fill that in, or remove the row.")
    who, comment = fields.name("annotator"), plain.comment_of(fields)
    yield Label(fields.origin, name, None, kinds.RESPONSES, who, key == "draw_id", _grades(fields), comment=comment)


def _verdicts(fields: Fields) -> Iterator[Verdict]:
    name = _criterion(fields)
    item = response(fields, _VERDICT_FIELDS) if fields.has("response", "prompt") else judgments.named_item(fields)
    verdict, criterion = judgments.bare(fields, item, kinds.RESPONSES), fields.options.criteria[name]
    verdict = replace(verdict, protocol=join_name(verdict.protocol, name), shown=None, letters=None)
    if failure := judgments.failure(fields):
        yield replace(verdict, status=failure)
    elif criterion.scale:
        given = grade(fields, fields.get("verdict" if fields.has("verdict") else "score"), name)
        share, chance = None if given is None else criterion.share(given), fields.get("probability")
        # An export of ours has the verdict's own figures beside it. Another tool's may mean something else.
        is_ours = share is not None and isinstance(chance, float) and abs(chance - share) < 1e-9
        if is_ours and fields.has("verdict", "score", "steps"):
            yield judgments.scored(fields, verdict, None)
        else:
            yield judgments.hard(verdict, None if share is None else 2 * share - 1)
    else:
        given = grade(fields, fields.get("verdict"), name)
        yield judgments.scored(fields, verdict, None if given is None else int(2 * given - 1))


def _is_labels(fields: Fields) -> bool:
    is_keyed = fields.has("draw_id") or (fields.has("id") and not fields.has("response"))
    return bool(fields.options.criteria) and is_keyed and (_has_label(fields) or bool(_columns(fields)))


def _is_undeclared(fields: Fields, field: str) -> bool:
    """Read as they stand, an item's rows would count as votes on one label. A pair's row is read so all the same."""
    if fields.options.criteria or is_blank(fields.get("criterion")) or fields.has("response_a"):
        return False
    written = spelling(str(fields.get(field))[:200])
    return written.isdigit() or written not in kinds.PAIRS.spellings


def _refuse(fields: Fields) -> NoReturn:
    name = str(fields.name("criterion"))[:64]
    raise InputError(
        f"{fields.origin} is about the criterion {name!r}, and the benchmark declares no criteria. Add them to "
        f'judgehouse.toml, as in [benchmarks.NAME.criteria] {name} = {{ question = "...", scale = [1, 5] }}, with no '
        "scale for pass or fail. If the column `criterion` means something else, rename it."
    )


UNDECLARED_VERDICTS = Layout(
    "verdicts", lambda f: judgments.JUDGMENTS.fits(f) and _is_undeclared(f, "verdict"), verdicts=_refuse
)
UNDECLARED_LABELS = Layout(
    "labels", lambda f: plain.LABELS.fits(f) and _is_undeclared(f, "label"), _refuse, carries_items=False
)
VERDICTS = Layout("verdicts", lambda f: bool(f.options.criteria) and judgments.JUDGMENTS.fits(f), verdicts=_verdicts)
LABELS = Layout("labels", _is_labels, _labels, carries_items=False)
RESPONSES = Layout("responses", lambda f: bool(f.options.criteria) and f.has("response"), lambda f: [response(f)])
