"""What `recommend` returns, and the plain data from which it is worded."""

from dataclasses import asdict, dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple

from judgehouse.ingest.store.warehouse import Table

Measure = Literal["accuracy", "agreement", "spearman"]
Unit = Literal["cost", "tokens", "calls"]

CHARACTERS_IN_A_TOKEN = 4


class Bill(NamedTuple):
    """What an expert takes to judge one item. None stands for an amount that is not known."""

    cost: float | None
    tokens: float | None
    calls: float | None
    is_estimate: bool = False
    """Its verdicts came without token counts, so its cost goes by the length of the texts."""
    sharers: int = 1
    """How many criteria share each of its calls, and so the amounts."""

    def shared_by(self, sharers: int) -> "Bill":
        cost, tokens, calls = (amount and amount * self.sharers / sharers for amount in self[:3])
        return Bill(cost, tokens, calls, self.is_estimate, sharers)


class Adoption(NamedTuple):
    """The settings that adopt a recommendation: one new table, which can be added to any judgehouse.toml."""

    panel: str
    settings: str
    is_adopted: bool
    replaces: list[str]
    """The other panels that serve this benchmark."""
    imported: list[str]
    """The judges that cannot be asked about new items."""


@dataclass(frozen=True)
class Option:
    judges: list[str]
    method: Literal["alone", "jury", "cascade", "learned"]
    quality: float | None
    """What to expect on new items: the choice of this option is cross-fitted. None if it has judged too few."""
    ci_low: float | None
    ci_high: float | None
    cost: float | None
    """For a thousand items, as are `tokens` and `calls`. None where it is not known."""
    recommended: bool
    n: int
    measured: float | None
    """Its quality on the development labels that it was chosen by, which flatter it."""
    tokens: float | None
    calls: float | None
    ask: list[str]
    """The experts whose mean is taken, or that a fit reads, each as judge/protocol."""
    then: list[str]
    """Those that decide where the first give their verdict a probability under `sure`, or the fit is least sure."""
    sure: float | None
    passed_on: float | None
    """The share of items on which they do."""
    name: str
    """For people."""
    cuts: dict[str, float] = field(default_factory=dict)
    """For each of its experts whose score has no natural zero, the score above which it says Yes."""

    def with_cuts(self, experts: list[str]) -> list[str]:
        """Return `ask` or `then` as a panel's settings have it."""
        written = {name: format(Decimal(repr(cut)), "f") for name, cut in self.cuts.items()}
        return [f"{name} > {written[name]}" if name in written else name for name in experts]


@dataclass(frozen=True)
class Advice:
    """On a benchmark of pairs or answers, or on one criterion."""

    criterion: str | None
    measure: Measure
    """What the options' `quality` is."""
    unit: Unit
    """What they were compared in: money if every judge has a price, else tokens, else calls."""
    options: list[Option]
    """The cheapest first."""
    answer: str
    notes: list[str]
    like: str | None = None
    """The judge that the figures are against, if they are not against labels."""

    @property
    def recommended(self) -> Option | None:
        return next((option for option in self.options if option.recommended), None)


@dataclass(frozen=True)
class Recommendation:
    benchmark: str
    answer: str
    """One sentence."""
    advice: list[Advice]
    """One for each criterion, or just one."""
    notes: list[str]
    """What holds for all of them, and last the next step."""
    panel: str | None = None
    """The name that the settings give it. None, like `settings`, if nothing is recommended."""
    settings: str | None = None
    """TOML to add to judgehouse.toml."""

    @property
    def sentences(self) -> list[str]:
        sentences = [
            f"{advice.criterion}: {sentence}" if len(self.advice) > 1 else sentence
            for advice in self.advice
            for sentence in (advice.answer, *advice.notes)
        ]
        return list(dict.fromkeys([self.answer, *sentences, *self.notes]))

    @property
    def table(self) -> Table:
        """A row for each option. `quality` goes by the name of its measure."""
        measures, records = sorted({advice.measure for advice in self.advice}), []
        for advice in self.advice:
            for option in advice.options:
                fields = asdict(option) | {"ask": option.with_cuts(option.ask), "then": option.with_cuts(option.then)}
                del fields["cuts"]
                first = {name: fields.pop(name) for name in ("judges", "method")}
                quality = dict.fromkeys(measures) | {advice.measure: fields.pop("quality")}
                records.append({"benchmark": self.benchmark, "criterion": advice.criterion} | first | quality | fields)
        return Table.of(records)
