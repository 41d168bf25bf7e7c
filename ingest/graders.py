"""The experts of computed criteria. Each grades responses by code, many at a time, and makes no call."""

import inspect
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import regex

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.fields import as_number, as_text
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, excerpt
from judgehouse.ingest.settings.criteria import ComputedCriterion, Criterion
from judgehouse.ingest.settings.loading import read_text
from judgehouse.ingest.user_code.calling import Outcome, call_each, one_line, with_reason
from judgehouse.ingest.user_code.functions import Function, NamedFunction
from judgehouse.ingest.user_code.rows import OF_ANY_RESPONSE, Signature, final_answer, question_row, response_row, said

PATTERN_SECONDS = 1.0
FUNCTION_SECONDS = 60.0
MOST_TIMEOUTS = 8
"""After so many, the other responses are not tried."""

_ASYNC_AT_ONCE = 8
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}\u3000-\u303f\uff00-\uff0f\uff1a-\uff1f]+")
"""As in a word processor, each Chinese or Japanese character is a word, and their punctuation is none."""


class Grade(NamedTuple):
    share: float | None
    """1 for Yes and 0 for No, or a share of the scale. None where there is no verdict."""
    reason: str | None = None


_YES = Grade(1.0)
_NOT_TRIED = Grade(None, f"It was not tried, as {MOST_TIMEOUTS} other responses had to be cut off.")


class Grader(ABC):
    """One computed criterion's expert."""

    def __init__(self, name: str, criterion: ComputedCriterion, root: Path) -> None:
        self.name, self._criterion, self._root = name, criterion, root
        self._timeouts = 0
        self.first_traceback = ""

    @cached_property
    def expert_id(self) -> str:
        """It changes with all that can change a grade."""
        return content_id("expert", self._criterion.model_dump(exclude={"question", "better"}), self._files())

    def load(self) -> None:  # noqa: B027
        """Raise InputError for a fault that shows before there is any response."""

    def prepare(self, columns: Collection[str], map: Mapping[str, str]) -> None:
        """Call before `grade`, with the columns that any response has. Raises InputError if it cannot work on those."""
        self._timeouts = 0
        self.load()
        self._take(columns, map)

    def _take(self, columns: Collection[str], map: Mapping[str, str]) -> None:  # noqa: B027
        pass

    def grade(self, items: Sequence[Item]) -> list[Grade]:
        return [self._grade_in_time(item) for item in items]

    @abstractmethod
    def _grade(self, item: Item) -> Grade: ...

    def _files(self) -> object:
        return None

    def _grade_in_time(self, item: Item) -> Grade:
        if self._timeouts >= MOST_TIMEOUTS:
            return _NOT_TRIED
        try:
            return self._grade(item)
        except TimeoutError:
            self._timeouts += 1
            return Grade(None, f"The pattern was cut off after {self._seconds:g} s. Avoid nested repeats, as in (a+)+.")

    @property
    def _seconds(self) -> float:
        return self._criterion.timeout or PATTERN_SECONDS


class _WordLimit(Grader):
    def _grade(self, item: Item) -> Grade:
        text = final_answer(item.responses[0].text)
        words = len(text.split() if text.isascii() else _WORD.findall(text))
        return _YES if words <= (self._criterion.max_words or 0) else Grade(0.0, f"It has {words:,} words.")


class _Pattern(Grader):
    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        return regex.compile(self._criterion.matches or self._criterion.not_matches or "")

    def _grade(self, item: Item) -> Grade:
        """What must not be said is looked for in every turn, and not only in the last."""
        text = item.responses[0].text
        if self._criterion.matches:
            is_found = self._pattern.search(final_answer(text), timeout=self._seconds)
            return _YES if is_found else Grade(0.0, "Nothing in it matches.")
        for turn in [text] if isinstance(text, str) else said(text):
            if found := self._pattern.search(turn, timeout=self._seconds):
                return Grade(0.0, f"It has {excerpt(found[0])}.")
        return _YES


class _ValidJson(Grader):
    _validator: Any = None

    def load(self) -> None:
        if self._schema is not None and not self._validator:
            self._validator = self._validator_of(self._schema)

    def _files(self) -> object:
        return self._schema

    @cached_property
    def _schema(self) -> Any:
        if not isinstance(given := self._criterion.valid_json, str):
            return None if given is True else given
        try:
            return json.loads(read_text((self._root / given).resolve(), f"the schema of {self.name}"))
        except ValueError as error:
            raise InputError(f"{given}, the schema of {self.name}, is not JSON: {error}.") from None

    def _validator_of(self, schema: Any) -> Any:
        """Its patterns are cut off as ours are, and with an empty registry it fetches no `$ref`."""
        import jsonschema
        import referencing

        def pattern(_: object, wanted: str, instance: object, __: object) -> Iterator[jsonschema.ValidationError]:
            if isinstance(instance, str) and not regex.search(wanted, instance, timeout=self._seconds):
                yield jsonschema.ValidationError(f"{excerpt(instance)} does not match {wanted!r}")

        try:
            draft = jsonschema.validators.validator_for(schema if isinstance(schema, dict) else {})
            draft.check_schema(schema)
        except jsonschema.SchemaError as error:
            raise InputError(f"The schema of {self.name} is wrong at {error.json_path}: {error.message}.") from None
        extended = jsonschema.validators.extend(draft, {"pattern": pattern})
        return extended(schema, registry=referencing.Registry(), format_checker=draft.FORMAT_CHECKER)

    def _grade(self, item: Item) -> Grade:
        text = final_answer(item.responses[0].text)
        try:
            value = _STRICT_JSON.decode(text)
        except RecursionError:
            return Grade(None, "It is nested too deeply to be read.")
        except ValueError as error:
            return Grade(0.0, f"It is not JSON: {'it is in a code fence' if text.startswith('```') else error}.")
        return self._by_schema(value) if self._validator else _YES

    def _by_schema(self, value: object) -> Grade:
        from referencing.exceptions import Unresolvable

        try:
            error = next(self._validator.iter_errors(value), None)
        except RecursionError:
            return Grade(None, "It is nested too deeply to be checked.")
        except Unresolvable as fault:
            raise InputError(
                f"The schema of {self.name} refers to {fault.ref}, and nothing outside it is read. Put that in `$defs`."
            ) from None
        return Grade(0.0, one_line(f"At {error.json_path}: {error.message}.")) if error else _YES


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is no JSON value")


_STRICT_JSON = json.JSONDecoder(parse_constant=_refuse_constant)


class _Bound(Grader):
    def _take(self, columns: Collection[str], map: Mapping[str, str]) -> None:
        wanted = str(self._criterion.column)
        self._spellings = [column for column in columns if fold(column) == fold(wanted)]
        if not self._spellings:
            raise InputError(f"The criterion {self.name} bounds a column. {unknown('column', wanted, columns)}")

    def _grade(self, item: Item) -> Grade:
        column, most, least = self._criterion.column, self._criterion.at_most, self._criterion.at_least
        if not (cells := [cell for name in self._spellings if (cell := item.extra.get(name)) is not None]):
            return Grade(None, f"Its {column} is empty.")
        try:
            number = as_number(as_text(cells[0], str(column)).strip(), str(column))
        except RowError as error:
            return Grade(None, f"Its {error}")
        is_within = (most is None or number <= most) and (least is None or number >= least)
        return _YES if is_within else Grade(0.0, f"Its {column} is {number:,.10g}.")


class _Function(Grader):
    _loaded: Function | None = None

    @cached_property
    def _function(self) -> NamedFunction:
        return NamedFunction(str(self._criterion.function), self._root)

    def _files(self) -> object:
        return self._function.version

    def load(self) -> None:
        self._loaded = self._loaded or self._function.load()

    def _take(self, columns: Collection[str], map: Mapping[str, str]) -> None:
        function = self._loaded
        assert function
        self._signature = Signature(function, f"The function of {self.name}", [*columns, *OF_ANY_RESPONSE], map)
        self._at_once = _ASYNC_AT_ONCE if inspect.iscoroutinefunction(function) else 1

    def grade(self, items: Sequence[Item]) -> list[Grade]:
        grades, seconds = [_NOT_TRIED] * len(items), self._criterion.timeout or FUNCTION_SECONDS
        if self._timeouts >= MOST_TIMEOUTS:
            return grades
        with self._function.running(), closing(call_each(self._call, items, self._at_once, seconds)) as outcomes:
            for place, outcome in outcomes:
                grades[place], self.first_traceback = self._read(outcome), self.first_traceback or outcome.detail
                self._timeouts += outcome.is_timed_out
                if self._timeouts >= MOST_TIMEOUTS:
                    break
        return grades

    def _grade(self, item: Item) -> Grade:
        return self.grade([item])[0]

    def _call(self, item: Item) -> Any:
        return self._signature.call(self._signature.arguments(response_row(item)))

    def _read(self, outcome: Outcome) -> Grade:
        """Nothing passes for being truthy: "no" is."""
        if outcome.error:
            return Grade(None, outcome.error)
        (value, reason), criterion = with_reason(outcome.value), self._criterion
        number = float(value) if isinstance(value, Real) else math.nan
        if criterion.scale and not isinstance(value, bool) and criterion.low <= number <= criterion.high:
            return Grade(criterion.share(number), reason)
        if not criterion.scale and number in (0, 1):
            return Grade(number, reason)
        wanted = f"a number {criterion.range_in_words}" if criterion.scale else "True or False"
        return Grade(None, f"It returned {one_line(repr(value))[:60]}. Return {wanted}.")


_GRADERS: dict[str, type[Grader]] = {
    "valid_json": _ValidJson,
    "max_words": _WordLimit,
    "matches": _Pattern,
    "not_matches": _Pattern,
    "column": _Bound,
    "function": _Function,
}


def graders_of(criteria: Mapping[str, Criterion], root: Path) -> list[Grader]:
    """Return one for each of these criteria that is computed."""
    return [
        _GRADERS[criterion.kind](name, criterion, root)
        for name, criterion in criteria.items()
        if isinstance(criterion, ComputedCriterion)
    ]


def prepare_for(graders: Sequence[Grader], items: Sequence[Item], map: Mapping[str, str]) -> None:
    """Raise InputError if a grader needs a column that none of these has."""
    columns = {name for item in (items if graders else ()) for name in question_row(item)}
    for grader in graders:
        grader.prepare(columns, map)
