"""`compare` and `check` with no project: on files, rows or the user's own code, by a model that is named."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from judgehouse.flows.question import FEW_WORST
from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, os_errors
from judgehouse.ingest.parse_cache import parsing_once
from judgehouse.ingest.project import KEPT_FOLDER
from judgehouse.uses import arguments
from judgehouse.uses.arguments import Data, File, Names, Spellings
from judgehouse.uses.base import Log, Rows
from judgehouse.uses.deciding import Deciding, question_of

if TYPE_CHECKING:
    from judgehouse.flows.decide.first_answer import FirstAnswer
    from judgehouse.flows.decide.scratch_project import NamedModel
    from judgehouse.flows.decide.sides import Side
    from judgehouse.flows.query.results import Check, Result

Criteria = str | Callable[..., Any] | Iterable[Any] | Mapping[str, Any] | None
Responses = Any
"""A file, a frame or a list of dicts; or what answers: a callable, "module:function" or "command:WORDS"."""

R = TypeVar("R", bound="Result")


class OnFiles(Deciding[Rows]):
    @classmethod
    def compare_files(
        cls,
        file: Responses,
        other_file: Responses = None,
        *more: Responses,
        model: str | None = None,
        url: str | None = None,
        provider: str | None = None,
        api_key_env: str | None = None,
        api: str | None = None,
        criterion: str | Callable[..., Any] | Mapping[str, Any] | None = None,
        column: Names = None,
        names: Names = None,
        questions: Data = None,
        concurrency: int | None = None,
        timeout: float | None = None,
        fresh: bool = False,
        map: Spellings = None,
        encoding: str | None = None,
        max_cost: float | None = None,
        folder: File | None = None,
        reporter: Reporter | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        **options: Any,
    ) -> Any:
        """Judge each system's responses and compare them, in a project kept in `folder`, or else in .judgehouse.

        A system is a file, a frame, a list of dicts or a callable, and `names` can name them. Two give a `Comparison`,
        and more give `Variants`. A criterion is as `--criterion` takes it. The other options are those of `compare`.
        """
        _expect_a_first_build(folder)
        from judgehouse.flows.decide.sides import sides_of
        from judgehouse.flows.messages.comparison import surer_step

        fixed = "system", "other_system", "more", "benchmark", "judge"
        arguments.check_keywords(options, cls.compare_files, cls.compare, fixed)
        question = question_of(options, lower_is_better, higher_is_better)
        given = [file] if other_file is None else [file, other_file, *more]
        if len(sides := sides_of(given, arguments.names(column), arguments.names(names))) < 2:
            raise InputError("Name two systems or more: a file or a function for each, or --column for each.")
        named, asking = _named_model(model, url, provider, api_key_env, api), (questions, concurrency, timeout, fresh)
        with (
            _first_answer(folder, sides, named, criterion, map, encoding, reporter, asking, options) as first,
            first.judging(question, bool(options.get("batch")), max_cost) as judging,
        ):
            answer: Any = cls(judging.project.root, reporter)._judged(judging)
        results = answer.comparisons if sides[2:] else [answer]
        results = [_finished(first, each, surer_step(each.row, each.targets[0].is_computed)) for each in results]
        return replace(answer, comparisons=results) if sides[2:] else results[0]

    @classmethod
    def check_file(
        cls,
        file: Responses,
        *,
        model: str | None = None,
        criterion: Criteria = (),
        url: str | None = None,
        provider: str | None = None,
        api_key_env: str | None = None,
        api: str | None = None,
        column: str | None = None,
        questions: Data = None,
        concurrency: int | None = None,
        timeout: float | None = None,
        fresh: bool = False,
        map: Spellings = None,
        encoding: str | None = None,
        max_cost: float | None = None,
        folder: File | None = None,
        reporter: Reporter | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        **options: Any,
    ) -> "Check":
        """Check one system, given as to `compare_files`. Other options are those of `check`.

        Among the criteria, a callable is a computed one. Where all are computed, no `model` is needed.
        """
        _expect_a_first_build(folder)
        from judgehouse.flows.decide.sides import sides_of
        from judgehouse.flows.messages.check import surer_step

        arguments.check_keywords(options, cls.check_file, cls.check, ("benchmark", "judge"))
        question = question_of(options, lower_is_better, higher_is_better)
        sides = sides_of([file], [column] if column else [])
        named, asking = _named_model(model, url, provider, api_key_env, api), (questions, concurrency, timeout, fresh)
        with (
            _first_answer(folder, sides, named, criterion, map, encoding, reporter, asking, options) as first,
            first.judging(question, bool(options.get("batch")), max_cost) as judging,
        ):
            result = cast("Check", cls(judging.project.root, reporter)._judged(judging))
        return _finished(first, result, surer_step([part.row for part in result.parts if not part.target.is_computed]))


def _named_model(
    name: str | None, url: str | None, provider: str | None, api_key_env: str | None, api: str | None
) -> "NamedModel | None":
    from judgehouse.flows.decide.scratch_project import NamedModel

    if name is None and not (url or provider or api_key_env or api):
        return None
    if not (name and name.strip()):
        raise InputError("--model needs a name.")
    arguments.check_key_variable(api_key_env)
    return NamedModel(name, url, provider, api_key_env, None if api == "chat" else api)


def _expect_a_first_build(folder: File | None) -> None:
    """If dbt has to render its SQL, it does so beside our own imports."""
    from judgehouse.flows.build.rendering import warm_up

    with suppress(OSError):
        if not Path(folder or KEPT_FOLDER).expanduser().exists():
            warm_up()


@contextmanager
def _first_answer(
    folder: File | None,
    sides: Sequence["Side"],
    model: "NamedModel | None",
    criterion: Criteria,
    map: Spellings,
    encoding: str | None,
    reporter: Reporter | None,
    asking: tuple[Data, int | None, float | None, bool],
    options: Mapping[str, Any],
) -> Iterator["FirstAnswer"]:
    from judgehouse.flows.decide.first_answer import Asking, FirstAnswer, GateOptions
    from judgehouse.flows.decide.named_criteria import with_callables
    from judgehouse.ingest.readers import sources_of

    questions, concurrency, timeout, fresh = asking
    arguments.check_count("concurrency", concurrency)
    arguments.check_seconds("timeout", timeout)
    limits = {name: value for name, value in (("concurrency", concurrency), ("timeout", timeout)) if value is not None}
    how = Asking(() if questions is None else sources_of(questions), limits, fresh)
    home, columns = Path(folder or KEPT_FOLDER).expanduser(), arguments.read_options(map).map
    choices = GateOptions(**{name: options[name] for name in GateOptions._fields if name in options})
    given = [criterion] if callable(criterion) or isinstance(criterion, str) else criterion or ()
    named = given if isinstance(given, Mapping) else list(given)
    with os_errors(), parsing_once(keep_all=True), with_callables(named) as criteria:
        yield FirstAnswer(home, sides, model, criteria, columns, encoding, reporter or Log(), choices, how)


def _finished(first: "FirstAnswer", result: R, surer_step: str | None) -> R:
    """Add the worst cases, and a next step."""
    worst = FEW_WORST if result.question.worst is None else result.question.worst
    return replace(result, next_step=first.next_step(result.next_step or surer_step), worst_shown=worst)
