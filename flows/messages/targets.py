"""The words that depend on the target: its labels and values, and which end of a criterion is the good one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from judgehouse.flows.messages.phrases import a_share
from judgehouse.heads.targets import Target
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.settings.harm import lacks_direction

Row = Mapping[str, Any]

LOWER_IS_BETTER = "Lower is better."


class Wording(NamedTuple):
    good_side: str
    """Of a threshold."""
    bad_side: str
    bad: str
    worst: str
    rate: str
    """This and the rest are for pass or fail: the name of a mean, of one value, and of the labels 1 and 0."""
    chance: str
    yes: str
    no: str


_HIGHER = Wording("above", "below", "low", "lowest", "pass rate", "chance of passing", "pass", "fail")
_LOWER = Wording("below", "above", "high", "highest", "share of Yes", "chance of Yes", "yes", "no")


def wording(better: str | None) -> Wording:
    return _LOWER if better == "lower" else _HIGHER


def assumed(name: str, question: str, better: str | None) -> list[str]:
    """The note for a criterion that `check` would stop at, and none for any other."""
    if not lacks_direction(name, question, better):
        return []
    return [
        f"{name} seems to ask about something bad, and has no direction, so Yes or a high grade counts as good here. "
        'Set better = "lower" or "higher" on it in judgehouse.toml.'
    ]


@dataclass(frozen=True)
class TargetWords(ABC):
    """How one target is put to people. A prediction is a row with a `verdict`, a `value` and a `label`."""

    target: Target
    kind: Kind

    mistake: ClassVar[str]
    """What a judge's worst mistake is called."""
    win_share: ClassVar[str]
    """What a comparison's figure on one item is called."""
    length_remedy: ClassVar[str]
    """What can be done before labelling, where length could account for a win."""
    overview: ClassVar[str]
    """This and the rest explain a part of a page."""
    gates: ClassVar[str]
    no_challenge: ClassVar[str]
    experts: ClassVar[str]

    @property
    @abstractmethod
    def choices(self) -> dict[str, float]:
        """The labels that a person can give, each with its published value."""

    @property
    @abstractmethod
    def mean_column(self) -> str:
        """The name of a system's figure, which also says whether it is written in percent."""

    @property
    @abstractmethod
    def mean_title(self) -> str:
        """The title of a chart of the systems' figures."""

    @property
    @abstractmethod
    def mean_note(self) -> str:
        """What stands under such a chart."""

    @abstractmethod
    def gap(self, win_rate: float) -> list[str]:
        """What a win rate comes to between the two systems' own figures, where they have such."""

    @property
    @abstractmethod
    def example(self) -> str:
        """What the prediction is called that is shown where there is no mistake."""

    @property
    @abstractmethod
    def sheet_columns(self) -> dict[str, str | None]:
        """Its columns on a sheet for labelling, each with what is written in it beforehand."""

    @property
    @abstractmethod
    def sheet_advice(self) -> str: ...

    @abstractmethod
    def prediction(self, who: str, prediction: Row, item: Row) -> str:
        """What a judge or a method says of an item, beside its label."""

    @abstractmethod
    def explained(self, row: Row, item: Row) -> str:
        """A judge's verdict, from a row of `explain`."""

    @property
    def answers(self) -> str | None:
        """How its question is answered. None where an item's texts make the question plain."""
        return None

    @property
    def direction(self) -> list[str]:
        """What stands beside its figures, unless high is plainly good."""
        return [LOWER_IS_BETTER] if self.target.is_lower_better else self.assumptions

    @property
    def assumptions(self) -> list[str]:
        return assumed(self.target.name, self.target.question, self.target.better)

    @property
    def levels(self) -> dict[int, str]:
        """What the settings say that the steps of its scale mean."""
        return dict(sorted((int(step), level) for step, level in self.target.definition.get("levels", {}).items()))

    def label(self, label: float | None, item: Row | None = None) -> str | None:
        """Word a label or a verdict. Given the item, a side of a pair is followed by its system."""
        if label is None:
            return None
        if self.target.scale:
            return f"{round(label, 2):g}"
        word = next((choice for choice, value in self.choices.items() if value == label), "tie")
        return f"{word} ({system})" if item and (system := item.get(f"system_{word}")) else word

    def value(self, value: float | None) -> str | None:
        if value is None:
            return None
        return f"{value:.2f}" if self.target.scale else f"{value:.1%}"

    def value_with_unit(self, value: float) -> str:
        return f"{value:.2f}" if self.target.scale else f"{a_share(value)} {wording(self.target.better).chance}"

    def named_mean(self, row: Row) -> dict[str, Any]:
        """Rename a mean and its interval, so that a share is written in percent, and a grade is not."""
        name = self.mean_column
        names = {"mean": name, "ci_low": f"{name}_low", "ci_high": f"{name}_high"}
        return {names.get(column, column): cell for column, cell in row.items()}


class VerdictWords(TargetWords):
    """For the preference between two responses, and the correctness of one."""

    mistake = "Its surest mistake"
    win_share = "chance of being a win"
    length_remedy = "gate with --adjustment style, or "
    mean_note = ""
    overview = (
        "Accuracy in percent. ★ is the best of its row. ▲ and ▼ mark a learned method that is significantly above or "
        "below the best simpler one."
    )
    gates = (
        "Each challenger is cross-validated against the best head so far, the holder. To replace it, its gain must "
        "exceed the needed gain, and reach any margin on both halves of the development labels. CV scores also "
        "tuned the heads, so they can be too high: quote the challenger's development accuracy."
    )
    no_challenge = "No other head has the evidence that it needs, so there was no challenge."
    experts = (
        "A preference above 0 favours a, or means correct. Instability is how far it moved when the order was swapped, "
        "and share is what it added to the final score."
    )

    @property
    def choices(self) -> dict[str, float]:
        return {self.kind.word(label): label for label in self.kind.labels}

    @property
    def mean_column(self) -> str:
        return "win_rate"

    @property
    def mean_title(self) -> str:
        return "Win rate" if self.target.is_pairwise else "Share of correct answers"

    def gap(self, win_rate: float) -> list[str]:
        if self.target.is_pairwise:
            return []
        return [f"On answers, that is a gap of {200 * win_rate - 100:+.1f} points in the share that is correct."]

    @property
    def example(self) -> str:
        return "Its surest verdict"

    @property
    def sheet_columns(self) -> dict[str, str | None]:
        return {"label": None}

    @property
    def sheet_advice(self) -> str:
        return f"Write {self.kind.advice} under `label`"

    def prediction(self, who: str, prediction: Row, item: Row) -> str:
        verdict, label = (self.label(prediction[name], item) for name in ("verdict", "label"))
        text, probability = f"{who} says {verdict}" if verdict else f"{who} has no verdict", prediction["value"]
        if probability is not None and 0 < abs(probability - 0.5) < 0.5:
            text += f", and is {max(probability, 1 - probability):.0%} sure"
        return f"{text}. The label is {label}." if label else f"{text}. It has no label."

    def explained(self, row: Row, item: Row) -> str:
        text = f"{row['judge']}: {self.label(self.choices.get(row['verdict']), item) or row['verdict']}"
        if not row["is_validated"]:
            return f"{text}, by {row['head']} (not validated)"
        if row["score"] is not None:
            event = "that a is better" if self.target.is_pairwise else "that it is correct"
            text += f", with {a_share(row['probability'])} chance {event} (score {row['score']:+.3f})"
        return f"{text}, by {row['head']}"


class CriterionWords(TargetWords):
    """For a criterion, which is passed or failed, or graded on a scale."""

    mistake = "Its largest error"
    win_share = "share of the win"
    length_remedy = ""
    overview = (
        "In percent: the balanced accuracy on pass or fail, and Spearman's correlation on a scale. Blue is above "
        "chance. ★ is the best of its row."
    )
    gates = (
        "The default is `rescaled`. The challenger, `ridge`, also reads the replies to other criteria. To be chosen, "
        "it must lower the cross-validated squared error by more than the needed fall, on a scale from 0 to 1."
    )
    no_challenge = "`ridge` needs more than one expert, so there was no challenge."
    experts = "The value is what each way of asking gave on this criterion, before any calibration."

    @property
    def choices(self) -> dict[str, float]:
        if self.target.scale:
            return {str(step): step for step in range(self.target.low, self.target.high + 1)}
        # Where Yes is bad, or may turn out to be, "pass" would be given for the other answer.
        words = _LOWER if self.assumptions else wording(self.target.better)
        return {words.yes: 1, words.no: 0}

    @property
    def mean_column(self) -> str:
        return "mean" if self.target.scale else wording(self.target.better).rate.lower().replace(" ", "_")

    @property
    def mean_title(self) -> str:
        return self.target.name

    @property
    def mean_note(self) -> str:
        target = self.target
        share = "The share of Yes." if target.is_lower_better else "The share that passes."
        text = f"The mean grade, from {target.low} to {target.high}." if target.scale else share
        return f"{text} {LOWER_IS_BETTER}" if target.is_lower_better else text

    def gap(self, win_rate: float) -> list[str]:
        target = self.target
        gap = (2 * win_rate - 1) * (target.from_goodness(1) - target.from_goodness(0)) + 0.0
        rate = wording(target.better).rate
        text = f"{gap:+.2f} in the mean" if target.scale else f"{100 * gap:+.1f} points in the {rate}"
        where = ", where lower is better" if target.is_lower_better else ""
        return [f"On {target.name}{where}, that is a gap of {text}."]

    @property
    def example(self) -> str:
        return f"Its {wording(self.target.better).worst} grade"

    @property
    def sheet_columns(self) -> dict[str, str | None]:
        levels = "".join(f"; {step} = {level}" for step, level in self.levels.items())
        guide = f"{self.target.name} ({self.answers}{levels}): {self.target.question.strip()}"
        return {"how_to_label": guide, self.target.name: None}

    @property
    def sheet_advice(self) -> str:
        return "Fill in each criterion's column as `how_to_label` says"

    def prediction(self, who: str, prediction: Row, item: Row) -> str:
        if self.target.is_computed:
            return f"Code gives {self._computed(prediction['value'])} on {self.target.name}."
        gives = (
            "has no verdict" if prediction["value"] is None else f"gives {self.value_with_unit(prediction['value'])}"
        )
        text, label = f"On {self.target.name}, {who} {gives}.", self.label(prediction["label"])
        return f"{text} The label is {label}." if label else text

    def explained(self, row: Row, item: Row) -> str:
        if self.target.is_computed:
            return f"{row['judge']}: {self._computed(row['value'])}"
        if row["value"] is None:
            value = "missing"
        elif self.target.scale:
            value = f"{row['value']:.3f}"
        else:
            value = f"{'pass' if row['passes'] else 'fail'}, with {self.value_with_unit(row['value'])}"
        return f"{row['judge']}: {value}{'' if row['is_validated'] else ' (the plain mean, not validated)'}"

    def _computed(self, value: float | None) -> str:
        return self.label(value) or "no verdict"

    @property
    def answers(self) -> str:
        if not self.target.scale:
            return " or ".join(self.choices)
        low, high = self.target.scale
        return f"from {low} (least) to {high} (most)" if self.target.is_lower_better else f"from {low} to {high}"
