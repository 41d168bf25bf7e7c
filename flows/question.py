"""What `compare` or `check` is asked, with all its flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from judgehouse.ingest.settings.criteria import Criterion, Direction

USUAL_WORST = 10


@dataclass(frozen=True)
class EvalQuestion:
    """A comparison if it names two systems, and else a check. An empty benchmark or judge is still to be chosen."""

    system: str
    other_system: str = ""
    benchmark: str = ""
    judge: str = ""
    method: str = "baer"
    by: str | None = None
    worst: int | None = None
    criterion: str | None = None
    """The one that a comparison is on."""
    directions: Mapping[str, "Direction"] = field(default_factory=dict)
    """What the flags say of criteria, for this question alone."""
    marks: Mapping[str, float] = field(default_factory=dict)
    """What a check requires of each criterion, on its scale."""
    min_coverage: float | None = None
    trust_judge: bool = False
    require_better: bool = False
    require_no_worse: float | None = None
    fail_if_worse: bool = False
    at_equal_style: bool = False

    @property
    def is_check(self) -> bool:
        return not self.other_system

    @property
    def command(self) -> str:
        return "check" if self.is_check else "compare"

    @property
    def systems(self) -> list[str]:
        """The candidate comes first."""
        return [name for name in (self.system, self.other_system) if name]

    @property
    def worst_kept(self) -> int:
        """How many of the worst cases its result holds; in a check, for each criterion."""
        return self.worst or USUAL_WORST

    def among(self, criteria: Mapping[str, "Criterion"]) -> dict[str, "Criterion"]:
        """Return the criteria that it is about: a comparison's one, or those with a mark, or else all."""
        names = (self.marks or criteria) if self.is_check else [self.criterion]
        return {name: criterion for name, criterion in criteria.items() if name in names}

    def command_line(self) -> list[str]:
        """Return the words of the command that asks it."""
        options = [
            ("--benchmark", self.benchmark),
            ("--judge", self.judge),
            ("--method", None if self.method == "baer" else self.method),
            ("--criterion", self.criterion),
            ("--by", self.by),
            ("--worst", self.worst),
            *((f"--{better}-is-better", name) for name, better in self.directions.items()),
            ("--adjustment", "style" if self.at_equal_style else None),
            ("--min-coverage", self.min_coverage),
            ("--require-no-worse", self.require_no_worse),
            *(("--require", f"{name}={mark:g}") for name, mark in self.marks.items()),
        ]
        switches = {
            "--trust-judge": self.trust_judge,
            "--require-better": self.require_better,
            "--fail-if-worse": self.fail_if_worse,
        }
        words = [word for flag, value in options if value is not None for word in (flag, str(value))]
        return ["judgehouse", self.command, *self.systems, *words, *(flag for flag, is_on in switches.items() if is_on)]
