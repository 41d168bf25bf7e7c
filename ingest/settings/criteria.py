"""What a rubric benchmark asks of each response, and which end of each criterion is the good one."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.settings.harm import lacks_direction
from judgehouse.ingest.settings.section import FunctionName, Section

READY: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

Direction = Literal["higher", "lower"]

COMPUTED_KINDS = ("valid_json", "max_words", "matches", "not_matches", "column", "function")

_NAME = re.compile(r"\w[\w -]{0,63}")
_QUESTION = re.compile(r"[^\\]+ [^\\]+\?\s*")
_FIELDS = {"id", "prompt", "response", "references", "context", "system", "category", "split", "annotator", "label"}
_FIELDS |= {"criterion", "judge", "verdict", "extra", "conversations", "drawid", "itemid", "systemprompt", "howtolabel"}


class Criterion(Section):
    question: str = Field(min_length=1)
    scale: tuple[int, int] | None = None
    """None for pass or fail."""
    levels: dict[int, str] = {}
    """What some of the steps mean."""
    threshold: float | None = Field(default=None, gt=0, lt=1)
    """The chance of Yes above which a response passes; where lower is better, below which."""
    claims: bool = False
    """Whether it is about support by the context, which can be checked claim by claim."""
    better: Direction | None = None
    """Which end is the good one. For pass or fail, "lower" makes No the good answer. Unsaid, it is the higher."""

    @property
    def is_computed(self) -> bool:
        return False

    @property
    def low(self) -> int:
        return self.scale[0] if self.scale else 0

    @property
    def high(self) -> int:
        return self.scale[1] if self.scale else 1

    @property
    def is_lower_better(self) -> bool:
        return self.better == "lower"

    @property
    def range_in_words(self) -> str:
        return range_in_words(self.scale)

    def share(self, value: Any) -> Any:
        """From the scale to between 0 and 1. It takes arrays too."""
        return (value - self.low) / (self.high - self.low)

    def value(self, share: Any) -> Any:
        return self.low + share * (self.high - self.low)

    def from_goodness(self, goodness: Any) -> Any:
        """Convert from between 0 at the worst end and 1 at the best to the scale."""
        return self.value(1 - goodness if self.is_lower_better else goodness)

    @model_serializer(mode="wrap")
    def _without_an_unsaid_direction(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Heads' ids are hashes of this."""
        return {name: value for name, value in write(self).items() if name != "better" or value}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if not -1000 <= self.low < self.high <= 1000:
            raise ValueError("write the scale as [lowest, highest], like [1, 5], within -1000 and 1000")
        if self.levels and not (self.scale and self.low <= min(self.levels) <= max(self.levels) <= self.high):
            raise ValueError("levels must be steps of the scale, like scale = [1, 5]")
        if len(self.levels) > 15:
            raise ValueError("describe 15 levels at most")
        if self.scale and self.threshold:
            raise ValueError("threshold is for pass or fail: remove it, or remove the scale")
        return self


def _compiled(pattern: str) -> str:
    # Only a project with a pattern waits for it.
    import regex

    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    return pattern


_Pattern = Annotated[str, Field(min_length=1), AfterValidator(_compiled)]


class ComputedCriterion(Criterion):
    """One that code decides, with no judge. A head's file is read as `Criterion`, so it can never name code."""

    valid_json: Literal[True] | str | dict[str, Any] | None = None
    """True, or a JSON Schema, or the file of one."""
    max_words: int | None = Field(default=None, ge=1)
    matches: _Pattern | None = None
    not_matches: _Pattern | None = None
    column: str | None = None
    at_most: float | None = Field(default=None, allow_inf_nan=False)
    at_least: float | None = Field(default=None, allow_inf_nan=False)
    function: FunctionName | None = None
    revision: str | None = None
    """A new one grades again, as after a change to data that the function reads."""
    timeout: float | None = Field(default=None, gt=0)

    @property
    def is_computed(self) -> bool:
        return True

    @property
    def kind(self) -> str:
        return next(kind for kind in COMPUTED_KINDS if getattr(self, kind) is not None)

    @model_validator(mode="before")
    @classmethod
    def _with_a_question(cls, given: dict[str, Any]) -> dict[str, Any]:
        if len(kinds := [kind for kind in COMPUTED_KINDS if given.get(kind) is not None]) != 1:
            raise ValueError(f"give one of {', '.join(COMPUTED_KINDS)}, and make a criterion of each other one")
        # To pass a rule is good, whatever its name. A function's True could mean either.
        direction = {} if kinds == ["function"] else {"better": "higher"}
        return {"question": _computed_question(kinds[0], given)} | direction | given

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if (self.kind == "column") == (self.at_most is None and self.at_least is None):
            raise ValueError('a bound needs a column and at_most or at_least, like column = "cost", at_most = 0.01')
        if self.threshold or self.claims or (self.scale and self.kind != "function"):
            raise ValueError("remove threshold and claims, which are for a judge. Only a function may have a scale")
        return self


def _computed_question(kind: str, given: Mapping[str, Any]) -> str:
    value = given[kind]
    bounds = [f"{name.replace('_', ' ')} {given[name]}" for name in ("at_least", "at_most") if name in given]
    return {
        "valid_json": "Is it valid JSON?" if value is True else "Is it JSON that fits the schema?",
        "max_words": f"Does it have at most {value} words?",
        "matches": f"Does it match {value}?",
        "not_matches": f"Is it free of {value}?",
        "column": f"Is its {value} {' and '.join(bounds)}?",
        "function": f"What does {str(value).rpartition(':')[2]}() say of it?",
    }[kind]


def criterion_of(entry: Any) -> Any:
    """Make a table of the settings a criterion of the right class. Anything else is left to fail as a `Criterion`."""
    if not isinstance(entry, dict):
        return entry
    return (ComputedCriterion if _is_computed(entry) else Criterion).model_validate(entry)


def _is_computed(entry: Mapping[str, Any]) -> bool:
    return not entry.keys().isdisjoint((*COMPUTED_KINDS, "at_most", "at_least"))


def judged(criteria: Mapping[str, Criterion]) -> dict[str, Criterion]:
    """Return those that need a judge, and that can have labels."""
    return {name: criterion for name, criterion in criteria.items() if not criterion.is_computed}


def is_question(text: object) -> bool:
    """Tells a question from a pattern, where a criterion has a name such as `matches`."""
    return isinstance(text, str) and bool(_QUESTION.fullmatch(text))


def range_in_words(scale: tuple[int, int] | None) -> str:
    return f"from {scale[0]} to {scale[1]}" if scale else "pass or fail"


def spelled_out(criteria: Any) -> Any:
    """Fill in the short forms: a list of ready criteria, `name = true` for one, or `name = "A question?"`.

    A criterion that is named after a computed kind may be given that kind's value alone, as in `max_words = 200`.
    """
    if isinstance(criteria, list) and all(isinstance(name, str) for name in criteria):
        criteria = dict.fromkeys(criteria, True)
    if not isinstance(criteria, dict):
        return criteria
    entries, folded = {}, set(_FIELDS)
    for name, given in criteria.items():
        if not _NAME.fullmatch(name) or (key := re.sub(r"[\W_]+", "", name.casefold())) in folded:
            raise ValueError(f"rename {name!r}: a name needs letters and digits, and must differ from other columns'")
        folded.add(key)
        entries[name] = long_form(name, given)
        if isinstance(entry := entries[name], dict) and not _is_computed(entry):
            entries[name] = READY.get(name, {}) | entry
            if "question" not in entries[name]:
                raise ValueError(
                    f"{unknown('ready criterion', name, [*READY, 'valid_json'])} For your own, give it a question"
                )
    return entries


def long_form(name: str, given: Any) -> Any:
    if name in COMPUTED_KINDS and name != "column" and not isinstance(given, dict) and not is_question(given):
        if given is True and name != "valid_json":
            raise ValueError(f"{name} needs a value, as in {name}={'200' if name == 'max_words' else '...'}")
        return {name: given}
    return {} if given is True else {"question": given} if isinstance(given, str) else given


def directed(criteria: Mapping[str, Criterion], flags: Mapping[str, Direction]) -> dict[str, Criterion]:
    """Return the criteria with the flags' directions.

    A flag may give a direction that the settings leave out, and may not contradict them.
    """
    check_names(flags, criteria)
    for name, better in flags.items():
        if criteria[name].better not in (None, better):
            raise InputError(
                f'--{better}-is-better {name}: the settings say better = "{criteria[name].better}". '
                f"Leave out the flag, or correct {SETTINGS_FILE}."
            )
    return {
        name: criterion.model_copy(update={"better": flags.get(name, criterion.better)})
        for name, criterion in criteria.items()
    }


def check_names(flags: Mapping[str, Direction], names: Collection[str]) -> None:
    for name, better in flags.items():
        if name not in names:
            why = unknown("criterion", name, names) if names else f"{name} would be a criterion, and there are none."
            raise InputError(f"--{better}-is-better: {why}")


def flags_for(name: str) -> str:
    word = f"'{name}'" if " " in name else name
    return f"--lower-is-better {word}, or --higher-is-better {word}"


def require_directions(benchmark: str, criteria: Mapping[str, Criterion]) -> None:
    """Raise InputError for criteria on which a high figure may well be bad, unless they say which end is good."""
    faults = [
        f'The criterion {name} asks "{criterion.question.strip()}", so {"a high grade" if criterion.scale else "Yes"} '
        f'may be the bad end. Say which end is good: {flags_for(name)}. In {SETTINGS_FILE}, that is better = "lower" '
        f'or "higher" on {name}, under [benchmarks.{benchmark}.criteria].'
        for name, criterion in criteria.items()
        if lacks_direction(name, criterion.question, criterion.better)
    ]
    if faults:
        raise InputError("\n".join(faults))


def check_directions(
    project: ProjectDir,
    benchmark: str,
    criteria: Mapping[str, Criterion],
    labelled: Collection[str],
    warn: Callable[[str], None],
) -> None:
    """As `require_directions`, for a command on stored verdicts and labels, which were taken as the settings say."""
    require_directions(benchmark, criteria)
    written, has_live_judge = project.criteria(benchmark), bool(project.settings.live_judges(benchmark))
    step = f'Set better = "lower" on it in {SETTINGS_FILE}'
    for name, criterion in criteria.items():
        if not criterion.is_lower_better or written[name].is_lower_better:
            continue
        if criterion.scale and has_live_judge:
            low, high = criterion.scale
            warn(
                f"The judge graded {name} from {low} (worst) to {high} (best), and may have given {high} to the good "
                f"responses. {step} and run `judgehouse run`, which asks again from {low} (least) to {high} (most)."
            )
        elif not criterion.scale and name in labelled:
            warn(
                f"If the labels on {name} were written as pass and fail, pass was read as Yes, which is now the bad "
                f"answer. {step} and add them again."
            )
