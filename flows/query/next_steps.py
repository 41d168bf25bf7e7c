"""What to do in a project so that an empty page fills: commands with its own names, and any settings that they need."""

import shlex
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.status import status
from judgehouse.ingest.store.warehouse import fetch

RUN = "judgehouse run"
_A_JUDGE = '[judges.mine]\nmodel = "MODEL"\nurls = ["http://127.0.0.1:8000/v1"]  # or: provider = "openai"'
_BENCHMARKS = """
    select
        benchmark, count(response_b) > 0 as has_pairs,
        count(distinct system) > 1 or bool_or(system_a != system_b) is true as has_rivals,
        benchmark in (select benchmark from criteria) as has_criteria,
        benchmark in (select benchmark from conditions where judge != 'none') as is_judged
    from items where $1 is null or benchmark = $1 group by benchmark order by count(*) desc, benchmark
"""


class NextStep(NamedTuple):
    why: str
    """It is ours alone, and has no text of the user's."""
    commands: list[str]
    settings: tuple[str, ...] = ()
    """Tables to add to judgehouse.toml first."""


def first_step(project: ProjectDir) -> NextStep:
    """Before the first build."""
    if project.settings.benchmarks or status(project).is_unbuilt:
        return NextStep(
            "A run reads the files, judges what is new, and publishes the results.", [RUN], _missing_judge(project)
        )
    return _two_systems("There is no item yet.", "release", _missing_judge(project))


def _two_systems(why: str, benchmark: str, judge: tuple[str, ...]) -> NextStep:
    return NextStep(
        f"{why} Put two systems' answers in new.csv and old.csv, as `prompt` and `response`.",
        [RUN],
        (*judge, f'[benchmarks.{benchmark}]\nsystems = {{ new = "new.csv", old = "old.csv" }}'),
    )


def _missing_judge(project: ProjectDir) -> tuple[str, ...]:
    return () if project.settings.live_judges() else (_A_JUDGE,)


class _Benchmark(NamedTuple):
    name: str
    has_pairs: bool
    has_rivals: bool
    has_criteria: bool
    is_judged: bool


class NextSteps:
    """With `benchmark`, only that one is built on."""

    def __init__(self, db: DuckDBPyConnection, project: ProjectDir, benchmark: str | None = None) -> None:
        self._benchmarks = [_Benchmark(*row) for row in fetch(db, _BENCHMARKS, [benchmark]).rows]
        self._taken = {name for (name,) in fetch(db, "select distinct benchmark from items").rows}
        self._taken |= project.settings.benchmarks.keys()
        self._judge, self._here = _missing_judge(project), " in this benchmark" if benchmark else ""
        self._elsewhere = " They become a new benchmark, which you can then choose above." if benchmark else ""

    def to_judge(self) -> NextStep:
        if not self._benchmarks:
            return self._new_systems("There is no item yet.")
        why = "No judge is set up yet." if self._judge else "These items have no verdicts under the current settings."
        return NextStep(why, [RUN], self._judge)

    def to_compare(self) -> NextStep:
        why = f"No two systems have been judged{self._here} yet."
        if any(each.has_rivals and not each.is_judged for each in self._benchmarks):
            return self.to_judge()
        for each in (each for each in self._benchmarks if each.has_pairs):
            compare = f"judgehouse compare a b --benchmark {shlex.quote(each.name)}"
            why += " These pairs name no systems, so their sides go by a and b."
            return NextStep(why, [compare]) if each.is_judged else NextStep(why, [RUN, compare], self._judge)
        return self._new_systems(why)

    def to_rank(self) -> NextStep:
        if any(each.has_rivals and not each.is_judged for each in self._benchmarks):
            return self.to_judge()
        return self._new_systems("No item with a verdict or a label names its systems.")

    def to_check(self) -> NextStep:
        if any(each.has_criteria and not each.is_judged for each in self._benchmarks):
            return self.to_judge()
        name = self._free("quality")
        return NextStep(
            f"No responses have been graded by criteria{self._here} yet. "
            f"Put some in new.csv, as `prompt` and `response`.{self._elsewhere}",
            [f"judgehouse add new.csv --benchmark {name}", RUN],
            (*self._judge, f"[benchmarks.{name}.criteria]\nrelevant = true"),
        )

    def to_label(self) -> NextStep:
        if not self._benchmarks:
            return self.to_judge()
        first = self._benchmarks[0]
        flag = f"--benchmark {shlex.quote(first.name)}"
        return NextStep(
            "This page needs labels. The first command writes a sample to to_label.csv. Fill that in before the next.",
            [f"judgehouse sheet {flag} -o to_label.csv", f"judgehouse add to_label.csv {flag}", RUN],
            () if first.is_judged else self._judge,
        )

    def _new_systems(self, why: str) -> NextStep:
        step = _two_systems(why, self._free("release"), self._judge)
        return step._replace(why=step.why + self._elsewhere)

    def _free(self, name: str) -> str:
        return name if name not in self._taken else self._free(f"{name}-2")
