"""What a rubric benchmark asks of each response, and which end of each criterion is the good one."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.settings.harm import lacks_direction
from judgehouse.ingest.settings.section import Section

READY: dict[str, dict[str, Any]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

Direction = Literal["higher", "lower"]

_NAME = re.compile(r"\w[\w -]{0,63}")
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


def range_in_words(scale: tuple[int, int] | None) -> str:
    return f"from {scale[0]} to {scale[1]}" if scale else "pass or fail"


def spelled_out(criteria: Any) -> Any:
    """Fill in the short forms: a list of ready criteria, `name = true` for one, or `name = "A question?"`."""
    if isinstance(criteria, list) and all(isinstance(name, str) for name in criteria):
        criteria = dict.fromkeys(criteria, True)
    if not isinstance(criteria, dict):
        return criteria
    entries, folded = {}, set(_FIELDS)
    for name, given in criteria.items():
        if not _NAME.fullmatch(name) or (key := re.sub(r"[\W_]+", "", name.casefold())) in folded:
            raise ValueError(f"rename {name!r}: a name needs letters and digits, and must differ from other columns'")
        folded.add(key)
        entry = {} if given is True else {"question": given} if isinstance(given, str) else given
        if isinstance(entry, dict) and "question" not in (entry := READY.get(name, {}) | entry):
            raise ValueError(f"{unknown('ready criterion', name, READY)} For your own, give it a question")
        entries[name] = entry
    return entries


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
