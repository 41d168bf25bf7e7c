"""What `compare` or `check` is asked, with all its flags."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Final, Literal

from judgehouse.ingest.settings import FUNCTION_NAME

if TYPE_CHECKING:
    from judgehouse.ingest.settings.criteria import Criterion, Direction
    from judgehouse.ingest.store.parts import Look, Part

USUAL_WORST = 10
FEW_WORST = 3
"""So many are shown for files, and with `--reasons`."""
USUAL_FAILURES = 20
"""So many are listed where every response must pass."""

ALL: Final = "all"
Mark = float | Literal["all"]

THEME = "theme"
"""The column that `themes` adds, unless the user's files have one of that name."""

COMMAND = "command:"
"""What a command starts with, where it stands in the place of a file."""


def names_code(text: str) -> bool:
    """Whether it names a function or a command, where a file or a system could stand."""
    return (text.startswith(COMMAND) or bool(re.fullmatch(FUNCTION_NAME, text))) and not os.path.exists(text)  # noqa: PTH110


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
    marks: Mapping[str, Mark] = field(default_factory=dict)
    """What a check requires of each criterion: a mean on its scale, or that all responses pass."""
    min_coverage: float | None = None
    trust_judge: bool = False
    require_better: bool = False
    require_no_worse: float | None = None
    fail_if_worse: bool = False
    at_equal_style: bool = False
    rivals: list[str] = field(default_factory=list)
    """The other candidates that are set against the same system at once."""
    reasons: bool = False
    since: str | None = None
    """As it was typed."""
    since_at: str | None = None
    """The moment that this meant, in ISO's form."""
    until_decided: bool = False
    look: "Look | None" = None
    """Where `until_decided` has got to."""

    @property
    def part(self) -> "Part":
        from judgehouse.ingest.store.parts import Part

        return Part(self.systems, datetime.fromisoformat(self.since_at) if self.since_at else None, self.look)

    @property
    def of_each_candidate(self) -> list["EvalQuestion"]:
        """Itself, and the same question of each rival."""
        candidates = [self.system, *self.rivals]
        return [replace(self, system=name, rivals=[c for c in candidates if c != name]) for name in candidates]

    @property
    def worst_shown(self) -> int:
        return FEW_WORST if self.worst is None and self.reasons else self.worst or 0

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

    def worst_kept(self, criterion: str | None = None) -> int:
        """Return how many of the worst cases its result holds; in a check, on this criterion."""
        return self.worst or (USUAL_FAILURES if self.lists_failures(criterion) else USUAL_WORST)

    def lists_failures(self, criterion: str | None) -> bool:
        """Whether the responses that fail this criterion are shown unasked."""
        return self.worst is None and self.marks.get(criterion or "") == ALL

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
            ("--since", self.since),
            ("--worst", self.worst),
            *((f"--{better}-is-better", name) for name, better in self.directions.items()),
            ("--adjustment", "style" if self.at_equal_style else None),
            ("--min-coverage", self.min_coverage),
            ("--require-no-worse", self.require_no_worse),
            *(
                ("--require", f"{name}={mark if mark == ALL else format(mark, 'g')}")
                for name, mark in self.marks.items()
            ),
        ]
        switches = {
            "--trust-judge": self.trust_judge,
            "--require-better": self.require_better,
            "--fail-if-worse": self.fail_if_worse,
            "--until-decided": self.until_decided,
            "--reasons": self.reasons,
        }
        words = [word for flag, value in options if value is not None for word in (flag, str(value))]
        words += [flag for flag, is_on in switches.items() if is_on]
        return ["judgehouse", self.command, self.system, *self.rivals, *self.systems[1:], *words]
