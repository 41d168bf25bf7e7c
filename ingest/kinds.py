"""The kinds of item: pairs, answers and responses. Other code asks a kind what it is like, and never tests its name."""

from collections.abc import Mapping
from dataclasses import dataclass

_JUDGMENTS = """
    select item_id as id, judge, protocol, shown, letters, sample, status,
        {words}[sign(score) + 2] as verdict, score, probability, steps, pointwise, reply,
        prompt_tokens, completion_tokens
    from judgments where benchmark = ? order by id, judge, protocol, shown, letters, sample
"""
_RUBRIC_LABELS = """
    select item_id as id, criterion, unnest(votes, recursive := true)
    from rubric_labels where benchmark = ? order by all
"""
# A pass is 1 and a fail 0, so that the column has one type.
_RUBRIC_JUDGMENTS = """
    select item_id as id, criterion, judge, left(protocol, -1 - length(criterion)) as protocol, sample, status,
        coalesce(scale_low + probability * (scale_high - scale_low), (nullif(score, 0) > 0)::int) as verdict,
        score, probability, steps, reply, prompt_tokens, completion_tokens
    from judgments join criteria using (benchmark, criterion) where benchmark = ? order by all
"""


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    """As the store, the settings and the published tables spell it."""
    responses: Mapping[str, tuple[str, str | None]]
    """The published columns of its responses, each with those of its system and of its own context."""
    fields: str
    """SQL on the published `items`, which gives its own fields as a file has them."""
    exports: Mapping[str, str]
    """The files that an export has beside `items`, each with its query on the published tables."""
    labels: Mapping[int, str | bool]
    """What each stored label is called."""
    spellings: Mapping[str, int]
    """How people write labels, without case, spaces or brackets."""
    advice: str
    """The usual spellings, for a message."""
    cheap_protocol: str
    """The one to ask where no label could show which to believe."""
    written_protocols: tuple[str, ...]
    """Those worth asking of a judge that gives no probabilities."""
    ambiguous: tuple[str, ...] = ()
    """Spellings that files use in more than one way."""
    targets: tuple[str, ...] = ()
    """What is judged of every such item, whatever the settings say. With none, its benchmark's criteria are."""
    baselines: tuple[str, ...] = ()
    """The methods that need neither a judge nor a label."""
    protocol_sees: tuple[str, ...] = ("each",)
    """What a protocol for it may be shown. Any other choice means `each`."""
    placeholders: str = "first, second"
    """What a protocol's template may use, for a message."""
    unnamed_system: str | None = None
    """The system that a response counts as from, if it names none."""
    is_replaced_by_system: bool = False
    """Whether a system's new response to a prompt takes the place of its last one."""

    def __str__(self) -> str:
        return self.name

    @property
    def is_swappable(self) -> bool:
        """Two responses can change places, which must negate every signed value."""
        return len(self.responses) == 2

    @property
    def texts(self) -> list[str]:
        """The published columns that hold its texts, in the order in which people read them."""
        sides = [name for response, (_, context) in self.responses.items() for name in (context, response) if name]
        return ["prompt", "context", *sides, "reference_answers"]

    @property
    def tie(self) -> int | None:
        """The label of an item whose votes split evenly."""
        return 0 if 0 in self.labels else None

    def word(self, sign: float) -> str:
        """Name a label or a verdict for people."""
        return str(self.labels.get(int(sign), "tie")).lower()


_NAMES = ("", "model", "response", "output", "answer", "assistant", "system", "option")

PAIRS = Kind(
    "pairs",
    responses={"response_a": ("system_a", "context_a"), "response_b": ("system_b", "context_b")},
    fields="response_a, response_b, context_a, context_b, system_a, system_b, ['b', 'tie', 'a'][label + 2] as label",
    exports={"judgments": _JUDGMENTS.format(words="['b', 'tie', 'a']")},
    labels={1: "a", 0: "tie", -1: "b"},
    spellings={name + side: 1 for name in _NAMES for side in "a1"}
    | {name + side: -1 for name in _NAMES for side in "b2"}
    | dict.fromkeys(("a>b", "a>>b", "b<a", "first", "left"), 1)
    | dict.fromkeys(("b>a", "b>>a", "a<b", "second", "right"), -1)
    | dict.fromkeys(("tie", "tied", "draw", "equal", "same", "a=b", "b=a", "both", "neither"), 0)
    | dict.fromkeys(("tiebothbad", "bothbad", "tieinconsistent"), 0),
    advice="a, b or tie",
    cheap_protocol="rules",
    written_protocols=("direct", "rules", "graded", "reasoning"),
    ambiguous=("0", "-1"),
    targets=("preference",),
    baselines=("longer", "shorter"),
    protocol_sees=("both", "each", "claims"),
)
"""A prompt and two responses, a and b. The label says which is better."""


ANSWERS = Kind(
    "answers",
    responses={"response": ("system", None)},
    fields='response, coalesce(reference_answers, []) as "references", system, label = 1 as label',
    exports={"judgments": _JUDGMENTS.format(words="['false', null, 'true']")},
    labels={1: True, -1: False},
    spellings=dict.fromkeys(("true", "yes", "y", "t", "1", "correct", "pass"), 1)
    | dict.fromkeys(("false", "no", "n", "f", "0", "incorrect", "wrong", "fail"), -1),
    advice="true or false",
    cheap_protocol="grade",
    written_protocols=("grade", "grade_quick"),
    targets=("correctness",),
    baselines=("exact_match", "contains"),
)
"""A prompt, one response and its references. The label says whether the response is correct."""


RESPONSES = Kind(
    "responses",
    responses={"response": ("system", None)},
    fields='response, coalesce(reference_answers, []) as "references", system',
    exports={"labels": _RUBRIC_LABELS, "judgments": _RUBRIC_JUDGMENTS},
    labels={1: True, -1: False},
    spellings={},
    advice="a label for each criterion",
    cheap_protocol="rate",
    written_protocols=("rate", "rate_reasoned", "rate_claims"),
    protocol_sees=("each", "claims"),
    placeholders="criterion, choices",
    unnamed_system="default",
    is_replaced_by_system=True,
)
"""A prompt and one response, graded by its benchmark's criteria. Each criterion has labels of its own."""

KINDS = {kind.name: kind for kind in (PAIRS, ANSWERS, RESPONSES)}
