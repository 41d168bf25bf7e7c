"""The tables of judgehouse.toml."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import KINDS, PAIRS
from judgehouse.ingest.records import RESERVED_JUDGES
from judgehouse.ingest.settings.criteria import Criterion, spelled_out
from judgehouse.ingest.settings.models import ModelSettings, Section

EFFORTS = ("quick", "standard", "full")

_CUT = re.compile(r" > -?\d+(\.\d+)?$")


class JudgeSettings(ModelSettings):
    protocols: Annotated[list[str], Field(min_length=1)] | None = None

    @property
    def settings_id(self) -> str:
        """Lets `build` notice another model without loading it. Stores hold it, so the recipe must never change."""
        return content_id("settings", self.model, self.is_served, self.revision, self.thinking)

    def takes(self, protocol: str) -> bool:
        """Whether its `protocols` allow this one, which may be put to a criterion."""
        return not self.protocols or not {protocol, protocol.rpartition(":")[0]}.isdisjoint(self.protocols)


class SystemSettings(ModelSettings):
    instructions: str = "You are a helpful assistant."
    max_tokens: int = Field(default=1024, ge=1)
    temperature: float = Field(default=0.0, ge=0)

    @property
    def may_change_unseen(self) -> bool:
        """Whether it may be redeployed with nothing in the settings to show it."""
        return bool(self.urls and not self.provider and not self.revision)


class PanelSettings(Section):
    members: list[str] = Field(min_length=1)
    protocol: str | None = None
    fallback: Literal["mean"] | None = None
    ask: list[str] = []
    then: list[str] = []
    sure: float = Field(default=1.0, gt=0.5, le=1)
    serves: list[str] = []

    @property
    def experts(self) -> list[tuple[str, str]]:
        """The judge and the protocol of each entry of `ask` and `then`. A judge's name may have a slash in it."""
        names = [_CUT.sub("", entry) for entry in (*self.ask, *self.then)]
        judges = [max((m for m in self.members if name.startswith(f"{m}/")), key=len, default="") for name in names]
        return [(judge, name[len(judge) + 1 :]) for judge, name in zip(judges, names, strict=True)]

    @model_validator(mode="after")
    def _jury_is_whole(self) -> Self:
        if not self.ask:
            if len(self.members) < 2:
                raise ValueError("members needs at least 2 judges, unless `ask` names the protocols of one")
            if stray := sorted(self.model_fields_set & {"then", "sure", "serves"}):
                raise ValueError(f'{stray[0]} needs the experts to ask first, like ask = ["JUDGE/PROTOCOL"]')
        elif {judge for judge, _ in self.experts} != set(self.members):
            raise ValueError('write each entry of ask and then as "MEMBER/PROTOCOL", and give every member one')
        elif any(">" in protocol or " > " in judge for judge, protocol in self.experts):
            raise ValueError('write a cut as in "MEMBER/PROTOCOL > 6.5"')
        elif len(set(self.experts)) < len(self.experts):
            raise ValueError("an expert is named twice in ask and then")
        elif self.protocol:
            raise ValueError("ask names each member's protocols: remove protocol")
        return self

    @model_validator(mode="after")
    def _members_differ(self) -> Self:
        if len(set(self.members)) < len(self.members):
            raise ValueError("a member is named twice, which would give it two votes")
        return self


class BenchmarkSettings(Section):
    systems: dict[str, str] = {}
    """Each system's file."""
    files: list[str] = Field(default=[], validate_default=True)
    """Those of `systems` join them."""
    replace: bool = False
    guidelines: str | None = None
    show_thoughts: bool = False
    criteria: Annotated[dict[str, Criterion], BeforeValidator(spelled_out)] = {}
    map: dict[str, str | list[str]] = {}
    labels: dict[str, str] = {}
    encoding: str = "utf-8-sig"
    judges: list[str] | None = None
    sample: int | None = Field(default=None, ge=1)
    baseline: str | None = None
    weighting: Literal["arena-hard"] | None = None
    random_labels: bool = False
    head: str | list[str] = []
    trust_head: bool = False
    budget: float | None = Field(default=None, gt=0, le=1)
    max_loss: float | None = Field(default=None, ge=0, lt=0.5)

    @field_validator("files")
    @classmethod
    def _with_the_systems_files(cls, files: list[str], info: ValidationInfo) -> list[str]:
        return files + [file for file in info.data.get("systems", {}).values() if file not in files]

    @property
    def heads(self) -> list[str]:
        return [self.head] if isinstance(self.head, str) else self.head


class ProtocolSettings(Section):
    template: str | None = None
    kind: Literal[*KINDS] = PAIRS.name  # type: ignore[valid-type]
    sees: Literal["both", "each", "claims"] = "both"
    labels: dict[str, Annotated[float, Field(ge=-1, le=1)]] | None = None
    letters: Literal["AB", "BA"] = "AB"
    samples: int = Field(default=1, ge=1, le=64)
    temperature: float = Field(default=0.0, ge=0)
    max_tokens: int = Field(default=512, ge=1)
    default: bool = True


class HeadSettings(Section):
    file: str
    class_name: str = Field(alias="class")
    args: dict[str, Any] = {}


class SplitSettings(Section):
    selection: float = Field(default=0.2, ge=0, le=1)
    calibration: float = Field(default=0.6, ge=0, le=1)
    test: float = Field(default=0.2, ge=0, le=1)
    seed: int = Field(default=0, ge=0, lt=2**63)

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if abs(self.selection + self.calibration + self.test - 1) > 1e-6:
            raise ValueError("selection, calibration and test must add up to 1")
        return self


class ScheduleSettings(Section):
    cron: str | None = None
    timezone: str | None = None
    every_seconds: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _one_rhythm(self) -> Self:
        if (self.cron is None) == (self.every_seconds is None):
            raise ValueError('give either cron, like "0 2 * * *", or every_seconds')
        return self


class StoreSettings(Section):
    keep_retired_days: int | None = Field(default=None, ge=0, le=36_500)


class Settings(Section):
    effort: Literal[*EFFORTS] = "standard"  # type: ignore[valid-type]
    judges: dict[str, JudgeSettings] = {}
    panels: dict[str, PanelSettings] = {}
    systems: dict[str, SystemSettings] = {}
    benchmarks: dict[str, BenchmarkSettings] = {}
    protocols: dict[str, ProtocolSettings] = {}
    heads: dict[str, HeadSettings] = {}
    splits: SplitSettings = SplitSettings()
    schedule: ScheduleSettings | None = None
    store: StoreSettings = StoreSettings()

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        if taken := self.panels.keys() & self.judges.keys():
            raise ValueError(f"{min(taken)!r} is both a judge and a panel: rename one")
        if ours := {*self.judges, *self.panels} & set(RESERVED_JUDGES):
            raise ValueError(f"the name {min(ours)!r} is ours: rename this judge or panel")
        return self

    @model_validator(mode="after")
    def _criteria_have_no_cascade(self) -> Self:
        endings = tuple(f":{criterion}" for entry in self.benchmarks.values() for criterion in entry.criteria)
        for name, panel in self.panels.items():
            if any(protocol.endswith(endings) for _, protocol in panel.experts[len(panel.ask) :]):
                raise ValueError(f"[panels.{name}]: `then` is for pairs and answers. Move these experts to `ask`")
        return self

    def benchmark(self, name: str) -> BenchmarkSettings:
        return self.benchmarks.get(name) or BenchmarkSettings()

    def live_judges(self, benchmark: str | None = None) -> dict[str, JudgeSettings]:
        """Return the judges that have a model, or those of them that a benchmark uses, panels spelled out."""
        named = self.benchmark(benchmark).judges if benchmark else None
        wanted = self.judges if named is None else self.members(named)
        return {name: judge for name, judge in self.judges.items() if judge.model and name in wanted}

    def members(self, names: list[str]) -> set[str]:
        """Return the judges that these judges and panels stand for."""
        return {m for name in names for m in (self.panels[name].members if name in self.panels else [name])}
