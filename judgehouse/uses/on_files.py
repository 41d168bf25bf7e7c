"""`compare` and `check` with no project: on files, by a model that is named."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import InputError, os_errors
from judgehouse.ingest.parse_cache import parsing_once
from judgehouse.ingest.project import KEPT_FOLDER
from judgehouse.uses import arguments
from judgehouse.uses.arguments import File, Names, Spellings
from judgehouse.uses.base import Log, Rows
from judgehouse.uses.deciding import Deciding, question_of

if TYPE_CHECKING:
    from judgehouse.flows.decide.first_answer import FirstAnswer
    from judgehouse.flows.decide.scratch_project import NamedModel
    from judgehouse.flows.query.results import Check, Comparison
    from judgehouse.ingest.settings.criteria import Direction

Criteria = str | Iterable[str] | Mapping[str, Any] | None


class OnFiles(Deciding[Rows]):
    @classmethod
    def compare_files(
        cls,
        file: File,
        other_file: File,
        *,
        model: str,
        url: str | None = None,
        provider: str | None = None,
        api_key_env: str | None = None,
        criterion: str | Mapping[str, Any] | None = None,
        map: Spellings = None,
        encoding: str | None = None,
        max_cost: float | None = None,
        folder: File | None = None,
        reporter: Reporter | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        **options: Any,
    ) -> "Comparison":
        """Judge two files of responses and compare them, in a project kept in `folder`, or else in .judgehouse.

        A criterion is a ready one's name, or "name=A question?". The other options are those of `compare`.
        """
        from judgehouse.flows.decide.first_answer import system_names
        from judgehouse.flows.messages.comparison import surer_step

        fixed = "system", "other_system", "benchmark", "judge"
        arguments.check_keywords(options, cls.compare_files, cls.compare, fixed)
        question_of(options)
        directions = arguments.directions(lower_is_better, higher_is_better)
        named = _named_model(model, url, provider, api_key_env)
        first = _first_answer(folder, named, criterion, directions, map, encoding, reporter, options)
        with os_errors(), parsing_once(keep_all=True):
            paths = Path(file).expanduser(), Path(other_file).expanduser()
            systems = system_names(*paths)
            with first.take_two(dict(zip(systems, paths, strict=True))) as (project, name):
                first.judge(project, name, max_cost)
                judge = first.judge_of(project, name)
                result = cls(project.root, reporter).compare(*systems, benchmark=name, judge=judge, **options)
        return first.finish(result, options.get("worst"), surer_step(result.row))

    @classmethod
    def check_file(
        cls,
        file: File,
        *,
        model: str,
        criterion: Criteria = (),
        url: str | None = None,
        provider: str | None = None,
        api_key_env: str | None = None,
        map: Spellings = None,
        encoding: str | None = None,
        max_cost: float | None = None,
        folder: File | None = None,
        reporter: Reporter | None = None,
        lower_is_better: Names = None,
        higher_is_better: Names = None,
        **options: Any,
    ) -> "Check":
        """Judge a file of responses and check it, as `compare_files` does two. Other options are those of `check`."""
        from judgehouse.flows.messages.check import surer_step

        arguments.check_keywords(options, cls.check_file, cls.check, ("benchmark", "judge"))
        question = question_of(options)
        directions = arguments.directions(lower_is_better, higher_is_better)
        named = _named_model(model, url, provider, api_key_env)
        first = _first_answer(folder, named, criterion, directions, map, encoding, reporter, options)
        with (
            os_errors(),
            parsing_once(keep_all=True),
            first.take_one(Path(file).expanduser(), question) as (project, name),
        ):
            first.judge(project, name, max_cost)
            judge = first.judge_of(project, name)
            result = cls(project.root, reporter).check(benchmark=name, judge=judge, **options)
        return first.finish(result, options.get("worst"), surer_step(result.rows))


def _named_model(name: str, url: str | None, provider: str | None, api_key_env: str | None) -> "NamedModel":
    from judgehouse.flows.decide.scratch_project import NamedModel

    if not name.strip():
        raise InputError("--model needs a name.")
    arguments.check_key_variable(api_key_env)
    return NamedModel(name, url, provider, api_key_env)


def _first_answer(
    folder: File | None,
    model: "NamedModel",
    criterion: Criteria,
    directions: Mapping[str, "Direction"],
    map: Spellings,
    encoding: str | None,
    reporter: Reporter | None,
    options: Mapping[str, Any],
) -> "FirstAnswer":
    from judgehouse.flows.decide.first_answer import FirstAnswer, GateOptions

    criteria = criterion if isinstance(criterion, Mapping) else arguments.names(criterion)
    home, columns = Path(folder or KEPT_FOLDER).expanduser(), arguments.read_options(map).map
    choices = GateOptions(**{name: options[name] for name in GateOptions._fields if name in options})
    return FirstAnswer(home, model, criteria, columns, encoding, reporter or Log(), directions, choices)
