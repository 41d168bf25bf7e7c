"""What a user can say about files, where the files do not say it themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from judgehouse.ingest.settings.criteria import Criterion, judged


@dataclass(frozen=True)
class ReadOptions:
    map: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    """Field or criterion to column (`--map FIELD=COLUMN`). Several columns of labels are annotators; "" is none."""
    system: str | None = None
    """Who wrote outputs and answers that have no such column (`--system`)."""
    encoding: str = "utf-8-sig"
    """How text files are decoded (`--encoding`). It is never guessed."""
    labels: dict[str, str] = field(default_factory=dict)
    """Spelling to meaning, for labels and verdicts (`--label SPELLING=MEANING`)."""
    sheet: str | None = None
    """Which sheet of a workbook to read (`--sheet`)."""
    split: str | None = None
    """Which split of a Hugging Face data set to read (`--split`)."""
    baseline: str | None = None
    """The baseline system of Arena-Hard files that name none (`--baseline`)."""
    judge: str | None = None
    """The judge of verdicts whose file names none (`--judge`)."""
    protocol: str | None = None
    """The protocol of verdicts whose file names none (`--protocol`)."""
    criteria: dict[str, Criterion] = field(default_factory=dict)
    """The benchmark's. With any, its files hold responses to grade."""
    skipped: tuple[str, ...] = ()
    """Columns to leave out, as they hold other systems' responses (`--column`)."""

    def with_criteria(self, criteria: dict[str, Criterion]) -> Self:
        return replace(self, criteria=criteria)

    @cached_property
    def judged(self) -> dict[str, Criterion]:
        """The criteria that can have labels and verdicts. A column with a computed one's name is like any other."""
        return judged(self.criteria)

    @cached_property
    def named(self) -> dict[str, list[str]]:
        """All the columns that `--map` gives each name."""
        listed = {name: [given] if isinstance(given, str) else given for name, given in self.map.items()}
        return {name: list(dict.fromkeys(columns)) for name, columns in listed.items() if columns}

    @cached_property
    def columns(self) -> dict[str, str]:
        """Field to column. Of several, the last counts."""
        return {name: columns[-1] for name, columns in self.named.items() if name not in self.judged}

    @cached_property
    def criterion_columns(self) -> dict[str, str]:
        return {name: columns[-1] for name, columns in self.named.items() if name in self.judged}

    @cached_property
    def annotators(self) -> dict[str, list[str]]:
        """The label and the criteria that have several columns."""
        return {
            name: columns for name, columns in self.named.items() if name in ("label", *self.judged) and columns[1:]
        }
