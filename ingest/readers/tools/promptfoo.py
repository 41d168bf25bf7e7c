"""promptfoo's results: a row for each test, prompt and provider."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.fields import as_text, dig, is_blank
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import SHARE, ToolScore
from judgehouse.ingest.readers.tools.tool import ToolFile, Values

REFERENCES = "vars.reference vars.expected vars.ground_truth"

_WITH_REFERENCE = ("equals", "factuality", "model-graded-factuality", "similar")
_PROMPTS = {"varsquestion", "varsquery", "varsprompt", "varsinput", "varsuserinput", "varsmessage", "varsmessages"}
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_UNRENDERED = re.compile(r"\A(file://|package:)|\{\{.*\}\}|\{%.*%\}", re.DOTALL)
_GRADER_ERROR = re.compile(
    r"(\w+ )?API (call |response )?error[:,]|Rate limit exceeded|Custom function threw error|Webhook error"
    r"|(Python|Ruby) code execution failed|Could not (extract JSON from|perform remote grading)|Error parsing output"
    r"|[\w-]+ produced malformed response|Search rubric evaluation failed|Invalid regex pattern|Unknown error fetching"
    r"|(No output|No embedding|Embedding not found)\Z"
)
"""Only some kinds of assertion flag an error. The others fail, and give it as their reason."""
_LONGEST_LABEL = 60


class _Column(NamedTuple):
    """A provider under a prompt, which is a column of promptfoo's own table."""

    provider: str
    label: str
    number: Any


class _Part(NamedTuple):
    result: Values
    weight: float


def failure(row: Values) -> str | None:
    """Return why the call failed. The row's own `error` also holds the reason of a failed assertion."""
    if error := dig(row, "response.error"):
        return str(error)
    return str(row.get("error") or "No output") if dig(row, "response.output") is None else None


def test(row: Values) -> Hashable:
    return _column(row), repr((dig(row, "prompt.raw"), _variables(row)))


def prepare(row: Values, file: ToolFile) -> Iterator[Values]:
    row = _with_loaded_files(row, file.options)
    is_settled = "references" in file.options.columns or any(not is_blank(row.get(p)) for p in REFERENCES.split())
    assertions = [] if is_settled else dig(row, "testCase.assert") or ()
    references = [_reference(row, assertion) for assertion in assertions if assertion.get("type") in _WITH_REFERENCE]
    yield row | {
        "provider": file.survey(_systems)[_column(row)],
        "testCase": {"assert": [{"value": text} for text in references if text is not None]},
    }


def paths(row: Values, options: ReadOptions) -> dict[str, str]:
    """Find the prompt among the variables. A provider that reads the variables itself needs no prompt."""
    if "prompt" in options.columns or not is_blank(dig(row, "prompt.raw")):
        return {}
    taken = set(map(fold, ("vars.context", *REFERENCES.split(), *options.columns.values())))
    free = [column for column, value in _variables(row).items() if fold(column) not in taken and not is_blank(value)]
    if len(candidates := [column for column in free if fold(column) in _PROMPTS] or free) != 1:
        choices = f"any of {', '.join(candidates)} could be it" if candidates else "no variable holds it"
        raise InputError(f"its prompt is empty, and {choices}. Choose with --map prompt=vars.NAME.")
    return {"prompt": candidates[0]}


def scores(row: Values, file: ToolFile) -> Iterator[ToolScore]:
    """Yield a score for each name of an assertion.

    Assertions that share a name pass only together. The whole test's result is named "pass".
    """
    grading, assertions = row.get("gradingResult") or {}, dig(row, "testCase.assert") or []
    if not grading and row.get("error"):
        # The call failed, or grading did as a whole.
        names = [name for assertion in assertions if (name := _name(row, assertion))]
        yield from (ToolScore(name, None, error=str(row["error"])) for name in dict.fromkeys([*names, "pass"]))
        return
    named: dict[str, list[_Part]] = defaultdict(list)
    for name, part in _named_parts(row, _outermost(grading.get("componentResults") or []), assertions):
        named[name].append(part)
    totals = row.get("namedScores") or grading.get("namedScores") or {}
    for name, parts in named.items():
        # Versions that record no weights add up a name's scores, where later ones take their mean.
        yield _score(name, parts, totals.get(name) if (grading.get("namedScoreWeights") or {}).get(name) else None)
    error = _grader_error(part.result for parts in named.values() for part in parts if part.weight)
    for name in (name for name in totals if name not in named):
        yield ToolScore(name, totals[name], error=error, better="higher", bounds=SHARE)
    if named:
        reason = grading.get("reason")
        yield ToolScore("pass", grading["score"], grading["pass"], reason, error=error, better="higher", bounds=SHARE)


def _with_loaded_files(row: Values, options: ReadOptions) -> Values:
    """A variable that was loaded from a file still holds its address. Only a check of the context records its text."""
    results = dig(row, "gradingResult.componentResults") or ()
    if _is_address(row.get("vars.context")) and (seen := next(filter(None, map(_context_seen, results)), None)):
        row = row | {"vars.context": seen}
    usual = {"context": "vars.context", "references": REFERENCES, **paths(row, options)}
    for field, columns in (usual | options.columns).items():
        for column in (column for column in columns.split() if column.startswith("vars.")):
            if _is_address(row.get(column)):
                without = "" if field == "prompt" else f", or do without: --map {field}= with nothing after it"
                raise InputError(
                    f"{column} is {str(row[column])[:60]!r}, and the results do not hold that file's text. Put the "
                    f"text in the test, name another variable with --map {field}=vars.NAME{without}."
                )
    return row


def _context_seen(result: Values) -> Any:
    return None if dig(result, "assertion.contextTransform") else dig(result, "metadata.context")


def _is_address(value: Any) -> bool:
    return any(map(_is_address, value)) if isinstance(value, list) else str(value).startswith("file://")


def _variables(row: Values) -> Values:
    return {name: value for name, value in row.items() if name.startswith("vars.") and not name.startswith("vars._")}


def _column(row: Values) -> _Column:
    provider = dig(row, "provider.label") or dig(row, "provider.id")
    return _Column(str(provider), str(dig(row, "prompt.label") or ""), row.get("promptIdx", row.get("promptId")))


def _systems(rows: Iterable[Values]) -> dict[_Column, str]:
    """Name each column by as little as tells it from the others: its provider, its prompt, its number."""
    columns = list(dict.fromkeys(map(_column, rows)))
    columns.sort(key=lambda column: column.number if isinstance(column.number, int) else 0)
    labels = {column: " ".join(column.label.split())[:_LONGEST_LABEL].strip() for column in columns}
    names = {}
    for column in columns:
        siblings = [other for other in columns if other.provider == column.provider]
        twins = [other for other in siblings if labels[other] == labels[column]]
        names[column] = column.provider
        if len(twins) < len(siblings):
            names[column] += f" / {labels[column]}"
        if len(twins) > 1:
            names[column] += f" #{twins.index(column) + 1}"
    return names


def _reference(row: Values, assertion: Values) -> str | None:
    if not isinstance(value := assertion.get("value"), str):
        return None
    for result in dig(row, "gradingResult.componentResults") or ():
        rendered = dig(result, "metadata.renderedAssertionValue")
        if isinstance(rendered, str) and dig(result, "assertion.value") == value:
            return rendered
    if not _UNRENDERED.search(_VARIABLE.sub(lambda match: "" if _is_set(row, match[1]) else match[0], value)):
        return _rendered(row, value)
    if failure(row):
        return None
    raise InputError(
        f"its reference is {value[:60]!r}, and the file does not say what that stood for. Name a variable that holds "
        "it, with --map references=vars.NAME, or do without: --map references= with nothing after it."
    )


def _is_set(row: Values, variable: str) -> bool:
    value = row.get(f"vars.{variable}")
    return isinstance(value, int | float) or (isinstance(value, str) and not _is_address(value))


def _rendered(row: Values, template: str) -> str:
    return _VARIABLE.sub(lambda m: as_text(row[f"vars.{m[1]}"], m[1]) if _is_set(row, m[1]) else m[0], template)


def _name(row: Values, assertion: Values) -> str:
    return _rendered(row, assertion.get("metric") or assertion.get("type") or "")


def _outermost(results: list[Values]) -> Iterator[Values]:
    """The results inside an `assert-set` are listed again after it."""
    at = 0
    while at < len(results):
        yield results[at]
        inner = results[at].get("componentResults") or []
        following = results[at + 1 : at + 1 + len(inner)]
        is_repeated = len(following) == len(inner) and all(a | b == a for a, b in zip(following, inner, strict=True))
        at += 1 + (len(inner) if is_repeated else 0)


def _named_parts(row: Values, results: Iterable[Values], assertions: list[Values]) -> Iterator[tuple[str, _Part]]:
    sets = (entry for entry in assertions if entry.get("type") == "assert-set")
    for result in results:
        assertion = result.get("assertion") or next(sets, None) or dig(result, "metadata.assertionSet") or {}
        weight = 1 if assertion.get("weight") is None else assertion["weight"]
        name = _name(row, assertion) or "assert-set"
        yield name, _Part(result, weight)
        for inner, part in _named_parts(row, result.get("componentResults") or (), assertion.get("assert") or []):
            if inner != name and part.result.get("assertion"):
                yield inner, part._replace(weight=part.weight * weight)


def _score(name: str, parts: list[_Part], total: float | None) -> ToolScore:
    """An assertion of weight 0 always says that it passed, so there only its score tells."""
    weighted = [part for part in parts if part.weight]
    parts = weighted or [part._replace(weight=1) for part in parts]
    results = [part.result for part in parts]
    if error := _grader_error(results):
        return ToolScore(name, None, error=error)
    if total is None:
        total = sum(part.result["score"] * part.weight for part in parts) / sum(part.weight for part in parts)
    passed = all(result["pass"] for result in results) if weighted else None
    reason = "\n".join(result.get("reason") or "" for result in results)
    return ToolScore(name, total, passed, reason, better="higher", bounds=SHARE)


def _grader_error(results: Iterable[Values]) -> str | None:
    for result in results:
        reason = str(result.get("reason") or "")
        if dig(result, "metadata.graderError") or _GRADER_ERROR.match(reason):
            return reason or "The grader failed."
        inner = result.get("componentResults") or ()
        if error := _grader_error(part for part in inner if dig(part, "assertion.weight") != 0):
            return error
    return None
