"""The rows and scores of tools that need only a few functions: Ragas, Inspect, Label Studio and public data sets.

A function that reshapes a row says what a path cannot: it gives the rows to read in that one's place.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.readers.columns import SPELLINGS, count_known, fold
from judgehouse.ingest.readers.fields import decoded, dig, is_blank
from judgehouse.ingest.readers.rows import SHARE, RowError, ToolScore
from judgehouse.ingest.readers.tools.tool import ToolFile, Values, as_messages

RATINGS = ("helpfulness", "correctness", "coherence", "complexity", "verbosity")

_SPEAKER = re.compile(r"\n?<extra_id_1>(User|Assistant)\n")
_WINNERS = {"winner_model_a": "a", "winner_model_b": "b", "winner_tie": "tie"}
_FAILURES = {"failure": "error", "failure_a": "error_a", "failure_b": "error_b"}
_DERIVED = (
    "benchmark",
    "kind",
    "votes",
    "prompt_id",
    "pairing_hash",
    "benchmark_hash",
    "judgments_hash",
    "position",
    "source",
    "style_leads",
    "is_picked",
    "split_id",
    "has_failed",
    "name_a",
    "name_b",
    "is_old",
    "old_sides",
)

_NUMBER = re.compile(r"-?\d+([.,]\d+)?(e-?\d+)?")
_EARLY_RAGAS = re.compile(
    r"faithfulness|answer_(relevancy|correctness|similarity)|context_\w*(precision|recall|relevancy)"
)
_NO_METRIC = re.compile(
    r"latency|tokens|cost|time$|(^|_)id$|^(error$|repetition|unnamed|index$|reference_outputs|inputs|outputs)"
)
_INSPECT = {"C": 1, "I": 0, "P": 0.5, "N": 0}
_INSPECT_ERRORS = ("grader_failed", "scoring_failed")


def published(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row of the published `items` as a plain row.

    Our own table has the columns of every kind of item, and some that a build derives.
    """
    is_pair = KINDS[row["kind"]].is_swappable
    others = [name for name in row if name in ("response", "system") or name.endswith(("_a", "_b"))]
    unused = {name for name in others if name.endswith(("_a", "_b")) != is_pair}
    unused |= {"failure"} if is_pair else set()
    kept = {name: value for name, value in row.items() if name not in unused and name not in _DERIVED}
    yield {_FAILURES.get(name, name): value for name, value in kept.items()}


def ragas(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row of Ragas. A sample of several turns has no response of its own: it ends with it."""
    if is_blank(row.get("response")) and isinstance(chat := as_messages(row["user_input"]), list):
        row = {key: value for key, value in row.items() if key != "user_input"} | {"response": chat}
    yield row


def inspect(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a sample of Inspect's. A sample that failed may end before its model's first turn, or before any."""
    if inspect_failure(row):
        asked = [{"role": "user", "content": row["input"]}] if isinstance(row["input"], str) else row["input"]
        messages = row["messages"] or asked
        ending = [] if messages[-1]["role"] == "assistant" else [{"role": "assistant", "content": ""}]
        row = row | {"messages": [*messages, *ending]}
    # A target is one text, even if that spells a list.
    yield row | {"target": [row["target"]]} if isinstance(row["target"], str) else row


def inspect_failure(row: Values) -> str | None:
    return str(dig(row, "error.message") or row["error"]) if row.get("error") else None


def tasks(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row for each annotation. A task's one choice is its label, unless it is named as a criterion."""
    data, options = row["data"] | {"task_id": row.get("id")}, file.options
    done = [entry for entry in row["annotations"] if not entry.get("was_cancelled")]
    for entry in done or [{}]:
        given, who = results(entry), entry.get("completed_by")
        named = {
            fold(name) for name in (*options.criteria, *options.columns.values(), *options.criterion_columns.values())
        }
        if len(given) == 1 and fold(only := next(iter(given))) not in named and len(options.criteria) < 2:
            given = {"label": given[only]}
        yield (
            data
            | _without_error(given, file)
            | {"annotator": who.get("email", who.get("id")) if isinstance(who, dict) else who}
        )


def results(entry: Values) -> Values:
    """Return the choices and ratings of one of Label Studio's annotations or predictions, by their controls' names."""
    choices = {result.get("from_name"): _chosen(result.get("value")) for result in entry.get("result") or ()}
    return {name: value for name, value in choices.items() if name and value is not None}


def annotation(row: Values, file: ToolFile) -> Iterator[Values]:
    """In Label Studio's flat exports, a rating is a cell like [{"rating": 4}]."""
    yield {key: value if (chosen := _chosen(decoded(value))) is None else chosen for key, value in row.items()}


def _without_error(choices: Values, file: ToolFile) -> Values:
    """A control named "error" holds what an annotator found wrong, and no failure of a call."""
    named = {fold(name) for name in (*file.options.criteria, *chain(*file.options.named.values()))}
    errors = {fold(name) for name in ("error", *SPELLINGS["error"])} - named
    return {f"annotation.{name}" if fold(name) in errors else name: value for name, value in choices.items()}


def _chosen(value: Any) -> Any:
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    candidates = (
        value[key] for key in ("choices", "rating", "number", "selected") if isinstance(value, dict) and key in value
    )
    chosen = next(candidates, None)
    return ", ".join(map(str, chosen)) if isinstance(chosen, list) else chosen


def squad(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row with its distinct answers. Several people often marked the same answer."""
    texts = dig(row["answers"], "text")
    yield row | {"answers": list(dict.fromkeys(texts)) if isinstance(texts, list) else texts}


def arena(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a battle as two conversations. Each cell lists a text for every turn, and null where a model gave none."""
    winners = [label for column, label in _WINNERS.items() if str(row.pop(column, "")).lower() in ("1", "1.0", "true")]
    if len(winners) != 1:
        raise RowError(f"exactly one of {', '.join(_WINNERS)} must be 1.")
    if is_blank(row["prompt"]):
        raise RowError("its prompt is empty. Fill it in, or remove the row.")
    if isinstance(asks := decoded(row["prompt"]), list) and all(isinstance(ask, str) for ask in asks):
        del row["prompt"]
        for side in ("response_a", "response_b"):
            if not isinstance(replies := decoded(row[side]), list) or len(replies) != len(asks):
                raise RowError(f"{side} must list a text for each of the prompt's {len(asks)} turns.")
            turns = (
                turn for ask, text in zip(asks, replies, strict=True) for turn in (("user", ask), ("assistant", text))
            )
            row[side] = [{"role": role, "content": text or ""} for role, text in turns]
    yield row | {"winner": winners[0]}


def preference(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row with its preference as a label.

    HelpSteer's runs from -3, where the first response is much better, to 3.
    """
    key = "overall_preference" if "overall_preference" in row else "preference_strength"
    strength = None if is_blank(row[key]) else float(str(row[key]).replace(",", ".").replace("\u2212", "-"))
    if strength is not None and not -3 <= strength <= 3:
        raise RowError(f"{key} is {row[key]}. Write a number from -3 to 3.")
    label = None if strength is None else "a" if strength < 0 else "b" if strength > 0 else "tie"
    yield _with_turns(row) | {key: label}


def ratings(row: Values, file: ToolFile) -> Iterator[Values]:
    """Yield a row for each annotator. HelpSteer 2's file of disagreements lists every annotator's rating."""
    options = file.options
    if not (options.criteria or options.system or options.map or {"system", "model", "label"} & row.keys()):
        raise InputError(
            f"it has HelpSteer's ratings, which are labels on criteria. Declare any of {', '.join(RATINGS)} in "
            'judgehouse.toml, as in [benchmarks.NAME.criteria] helpfulness = { question = "...", scale = [0, 4] }.'
        )
    listed = {name: votes for name in RATINGS if isinstance(votes := decoded(row[name]), list)}
    for place in range(max([1, *map(len, listed.values())])):
        yield _with_turns(row) | {name: dig(votes, str(place)) for name, votes in listed.items()}


def _with_turns(row: Values) -> Values:
    first, *rest = _SPEAKER.split(row["prompt"]) if isinstance(row.get("prompt"), str) else [None]
    turns = zip(("user", *rest[::2]), (first, *rest[1::2]), strict=True)
    return row | {"prompt": [{"role": role.lower(), "content": text} for role, text in turns]} if rest else row


def ragas_scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    """Yield Ragas's scores. Each metric is a column of numbers, under a name that its user may have chosen."""
    return (score for score in numeric_scores(row) if not count_known([score.name], {}))


def numeric_scores(row: Values) -> Iterator[ToolScore]:
    for column, value in row.items():
        is_number = _NUMBER.fullmatch(str(value).strip()) or (is_blank(value) and _EARLY_RAGAS.fullmatch(column))
        if is_number and not _NO_METRIC.search(column.lower()):
            # Ragas writes a metric's settings after its name, as in "factual_correctness(mode=f1)".
            yield ToolScore(column.partition("(mode=")[0], value, column=column)


def early_ragas_scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    """Yield the scores of an early Ragas.

    Many files have these columns, so only the names of Ragas's own metrics count.
    """
    return (ToolScore(name, value, column=name) for name, value in row.items() if _EARLY_RAGAS.fullmatch(name))


def inspect_scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    for scorer, score in (row.get("scores") or {}).items():
        value, reason = score.get("value"), score.get("explanation")
        # Earlier versions mark a response as incorrect if its grader gave no grade.
        has_failed = score.get("reason") in _INSPECT_ERRORS or str(reason).startswith("Grade not found in model output")
        error = (reason or score["reason"]) if has_failed else None
        for name, grade in value.items() if isinstance(value, dict) else [(scorer, value)]:
            if str(grade) in _INSPECT:
                yield ToolScore(name, _INSPECT[grade], reason=reason, error=error, better="higher", bounds=SHARE)
            else:
                yield ToolScore(name, grade, reason=reason, error=error)


def label_studio_scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    for prediction in row.get("predictions") or ():
        for name, value in results(prediction).items() if isinstance(prediction, dict) else ():
            yield ToolScore(name, value, judge=prediction.get("model_version"))
