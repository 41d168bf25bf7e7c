"""The tables of judgehouse.toml."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from judgehouse.ingest.errors import unknown
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import KINDS, PAIRS
from judgehouse.ingest.records import COMPUTED, RESERVED_JUDGES
from judgehouse.ingest.settings.criteria import Criterion, criterion_of, spelled_out
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.providers import ENTRIES, provider_for
from judgehouse.ingest.settings.section import Section

EFFORTS = ("quick", "standard", "full")

CODE_AT_ONCE, CODE_SECONDS = 4, 120.0
"""The usual concurrency and timeout of a function or a command."""

_AnyCriterion = Annotated[SerializeAsAny[Criterion], BeforeValidator(criterion_of)]
_FOR_CODE = {"function", "command", "timeout", "concurrency", "revision", "family"}
_CUT = re.compile(r" > -?\d+(\.\d+)?$")


class JudgeSettings(ModelSettings):
    protocols: Annotated[list[str], Field(min_length=1)] | None = None
    batch: bool = False

    @property
    def why_no_batches(self) -> str | None:
        """Of a server that names no provider, only the first batch can tell."""
        if not self.is_served or self.api != "chat":
            return "batches are for a chat model behind a server"
        if self.provider and not self.habits.has_batches:
            able = ", ".join(name for name in ENTRIES if provider_for(name, "").has_batches)
            return f"{self.provider} takes no batches in OpenAI's format, as these do: {able}"
        return None

    @property
    def settings_id(self) -> str:
        """Lets `build` notice another model without loading it. Stores hold it, so the recipe must never change."""
        other = [] if self.api == "chat" else [self.api]
        return content_id("settings", self.model, self.is_served, self.revision, self.thinking, *other)

    @property
    def is_live(self) -> bool:
        """Else its verdicts can only be imported."""
        return bool(self.model or self.function)

    @model_validator(mode="before")
    @classmethod
    def _with_the_defaults_of_code(cls, given: Any) -> Any:
        is_code = isinstance(given, dict) and given.get("function")
        return {"concurrency": CODE_AT_ONCE, "price": {"input": 0, "output": 0}} | given if is_code else given

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if self.function and (stray := sorted(self.model_fields_set - _FOR_CODE - {"price"})):
            raise ValueError(f"{stray[0]} is for a model, and a function would never see it: remove it")
        if self.protocols and self.api != "chat":
            raise ValueError(f'protocols are for chat, and api = "{self.api}" has its own: remove them')
        if self.batch and self.why_no_batches:
            raise ValueError(f"{self.why_no_batches}. Remove `batch`")
        return self

    def takes(self, protocol: str) -> bool:
        """Whether its `protocols` allow this one, which may be put to a criterion."""
        return not self.protocols or not {protocol, protocol.rpartition(":")[0]}.isdisjoint(self.protocols)


class SystemSettings(ModelSettings):
    instructions: str = "You are a helpful assistant."
    max_tokens: int = Field(default=1024, ge=1)
    temperature: float = Field(default=0.0, ge=0)
    command: Annotated[list[str], Field(min_length=1)] | None = Field(default=None, repr=False)
    timeout: float = Field(default=CODE_SECONDS, gt=0)

    @property
    def can_answer(self) -> bool:
        return bool(self.model or self.function or self.command)

    @property
    def may_change_unseen(self) -> bool:
        """Whether it may be redeployed with nothing in the settings to show it."""
        return bool((not self.model or (self.urls and not self.provider)) and not self.revision)

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(map(bool, (self.model, self.function, self.command))) > 1:
            raise ValueError("give one of model, function and command")
        if (self.function or self.command) and (stray := sorted(self.model_fields_set - _FOR_CODE)):
            raise ValueError(f"{stray[0]} is for a model, and a function or a command would never see it: remove it")
        if self.api != "chat":
            raise ValueError("api is for a judge, as a system must write its responses: remove it")
        if self.model and "timeout" in self.model_fields_set:
            raise ValueError("timeout is for a function or a command. A server's is engine_args.timeout")
        return self


class PanelSettings(Section):
    members: list[str] = Field(min_length=1)
    protocol: str | None = None
    fallback: Literal["mean"] | None = None
    ask: list[str] = []
    then: list[str] = []
    sure: float = Field(default=1.0, gt=0.5, le=1)
    learns: bool = False
    measures: bool = False
    openings: bool = False
    passed_on: float = Field(default=0.0, ge=0, le=1)
    check: list[str] = []
    like: list[str] = []
    serves: list[str] = []

    @property
    def is_jury(self) -> bool:
        """Whether it names its experts."""
        return bool(self.ask or self.learns)

    @property
    def experts(self) -> list[tuple[str, str]]:
        """The judge and the protocol of each expert that it names. A judge's name may have a slash in it."""
        later = dict.fromkeys(entry for entry in (*self.check, *self.like) if entry not in self.then)
        names = [_CUT.sub("", entry) for entry in (*self.ask, *self.then, *later)]
        judges = [max((m for m in self.members if name.startswith(f"{m}/")), key=len, default="") for name in names]
        return [(judge, name[len(judge) + 1 :]) for judge, name in zip(judges, names, strict=True)]

    @model_validator(mode="after")
    def _jury_is_whole(self) -> Self:
        if not self.is_jury:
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
    def _learning_is_whole(self) -> Self:
        if not self.learns:
            if stray := sorted(self.model_fields_set & {"measures", "openings", "passed_on", "check", "like"}):
                raise ValueError(f"{stray[0]} is for a jury that learns: add learns = true, or remove it")
        elif not (self.ask or self.measures or self.openings):
            raise ValueError("a jury needs something to learn from: give ask, or measures = true")
        elif "sure" in self.model_fields_set or any(map(_CUT.search, (*self.ask, *self.then))):
            raise ValueError("a jury that learns finds its own cuts: remove them, and for `sure` give passed_on")
        elif bool(self.then) != bool(self.passed_on):
            raise ValueError("then and passed_on go together: who decides the least sure items, and their share")
        elif self.like and (self.check or not set(self.then) <= set(self.like)):
            raise ValueError(
                "the experts in `like` check the jury and decide its unsure items: name no others for that"
            )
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
    questions: Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)] = []
    answered_by: list[str] | None = None
    replace: bool = False
    guidelines: str | None = None
    show_thoughts: bool = False
    criteria: Annotated[dict[str, _AnyCriterion], BeforeValidator(spelled_out)] = {}
    map: dict[str, str | list[str]] = {}
    labels: dict[str, str] = {}
    encoding: str = "utf-8-sig"
    judges: list[str] | None = None
    sample: int | None = Field(default=None, ge=1)
    sample_per_day: int | None = Field(default=None, ge=1)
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

    @model_validator(mode="after")
    def _one_sample(self) -> Self:
        if self.sample and self.sample_per_day:
            raise ValueError("give one of sample and sample_per_day")
        return self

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
    currency: str | None = Field(default=None, min_length=1, max_length=20)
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
        computes = any(c.is_computed for entry in self.benchmarks.values() for c in entry.criteria.values())
        if ours := {*self.judges, *self.panels} & {*RESERVED_JUDGES, *([COMPUTED] if computes else [])}:
            raise ValueError(f"the name {min(ours)!r} is ours: rename this judge or panel")
        return self

    @model_validator(mode="after")
    def _questions_have_systems(self) -> Self:
        able = [name for name, system in self.systems.items() if system.can_answer]
        for name, entry in self.benchmarks.items():
            for system in set(entry.answered_by or ()) - set(able):
                raise ValueError(f"[benchmarks.{name}] answered_by: {unknown('system', system, able).rstrip('.')}")
            if entry.answered_by is not None and not entry.questions:
                raise ValueError(f'[benchmarks.{name}]: answered_by needs questions, like ["questions.csv"]')
            if entry.questions and not self.answering(name):
                raise ValueError(
                    f"[benchmarks.{name}] has questions, and no system to answer them. Add [systems.NAME] with "
                    'function = "bot:answer", a command or a model'
                )
        return self

    @model_validator(mode="after")
    def _criteria_have_no_cascade(self) -> Self:
        endings = tuple(f":{criterion}" for entry in self.benchmarks.values() for criterion in entry.criteria)
        kinds = [(f":{name}", c.scale) for entry in self.benchmarks.values() for name, c in entry.criteria.items()]
        scales = tuple({name for name, scale in kinds if scale} - {name for name, scale in kinds if not scale})
        for name, panel in self.panels.items():
            if panel.learns:
                if scale := next((entry for entry in panel.then if entry.endswith(scales)), None):
                    raise ValueError(
                        f"[panels.{name}]: a scale has no verdict to be unsure of. Take {scale} from `then`"
                    )
            elif any(protocol.endswith(endings) for _, protocol in panel.experts[len(panel.ask) :]):
                raise ValueError(
                    f"[panels.{name}]: on criteria, `then` needs learns = true. Or move these experts to `ask`"
                )
        return self

    @property
    def unit_of_cost(self) -> str | None:
        """Providers list and report their prices in dollars. What a user's own prices are in, only the user can say."""
        prices = (entry.price for entry in (*self.judges.values(), *self.systems.values()))
        return self.currency or (None if any(price and price.most(1, 1) for price in prices) else "USD")

    def benchmark(self, name: str) -> BenchmarkSettings:
        return self.benchmarks.get(name) or BenchmarkSettings()

    def answering(self, benchmark: str) -> list[str]:
        """Return the systems that a run asks a benchmark's `questions`. One that has a file there is not asked."""
        entry = self.benchmark(benchmark)
        able = [name for name, system in self.systems.items() if system.can_answer and name not in entry.systems]
        return [name for name in able if entry.questions and (entry.answered_by is None or name in entry.answered_by)]

    def live_judges(self, benchmark: str | None = None) -> dict[str, JudgeSettings]:
        """Return the judges that have a model, or those of them that a benchmark uses, panels spelled out."""
        named = self.benchmark(benchmark).judges if benchmark else None
        wanted = self.judges if named is None else self.members(named)
        return {name: judge for name, judge in self.judges.items() if judge.is_live and name in wanted}

    def members(self, names: list[str]) -> set[str]:
        """Return the judges that these judges and panels stand for."""
        return {m for name in names for m in (self.panels[name].members if name in self.panels else [name])}
