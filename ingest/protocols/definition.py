"""A protocol as plain data, and the item as its prompts show it.

The item comes first in a prompt, so protocols share its tokens.
"""

import re
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from jinja2 import Environment, StrictUndefined, Template

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.markup import defuse

TEMPLATES = Path(__file__).parent / "templates"

# Our own tags, and the shapes that chat templates give their control tokens. A server does not tell us
# its tokenizer, so this is by shape; engines that hold the tokenizer defuse its exact tokens as well.
MARKUP = re.compile(
    r"<\s*/?\s*(?:guidelines|context|instruction|references|notes|claim"
    r"|(?:first_|second_)?response(?:_context)?)\s*>"
    r"|<[|\uff5c][^\s<>]{1,60}>|<[^\s<>]{1,60}[|\uff5c]>"
    r"|</?(?:s|bos|eos|think|(?:start|end)_of_turn)>|<</?SYS>>|\[/?(?:INST|SYSTEM_PROMPT)\]",
    re.IGNORECASE,
)

# Every value passes through `finalize`, so no template can forget to defuse one.
JINJA = Environment(undefined=StrictUndefined, trim_blocks=True, finalize=lambda value: defuse(str(value), MARKUP))

FRAME = {
    name: (TEMPLATES / f"_{name}.j2").read_text(encoding="utf-8").strip() for name in ("system", "task", "responses")
} | {"markup": MARKUP.pattern}
"""All that surrounds a protocol's own text. It is part of every protocol's version."""

BLOCKS = ("examples", "prepare", "reason", "question")


@cache
def template(source: str) -> Template:
    return JINJA.from_string(source)


def _render(name: str, **values: object) -> str:
    return template(FRAME[name]).render(values).strip() + "\n\n"


class Side(NamedTuple):
    text: str
    context: str | None = None


@dataclass(frozen=True)
class Case:
    """All that a judge may see of an item. It holds no id, system, category or label."""

    content_id: str
    prompt: str
    sides: tuple[Side, ...]
    """x and y for a pair; the one response for an answer."""
    references: tuple[str, ...] = ()
    context: str | None = None
    guidelines: str | None = None
    _shown: dict[tuple[int, ...], str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def is_identical(self) -> bool:
        return len(set(self.sides)) < len(self.sides)

    @cached_property
    def task(self) -> str:
        return _render("task", guidelines=self.guidelines, context=self.context, prompt=self.prompt)

    def responses(self, order: tuple[int, ...]) -> str:
        """Show the sides with these indexes, in this order."""
        if order not in self._shown:
            tags = ("first_response", "second_response") if len(order) == 2 else ("response",)
            sides = zip(tags, (self.sides[index] for index in order), strict=True)
            self._shown[order] = _render("responses", responses=sides, references=self.references)
        return self._shown[order]


class View(NamedTuple):
    """Which of an expert's judgments on an item this is."""

    x_first: bool | None
    letters: str | None
    sample: int


@dataclass(frozen=True)
class Protocol:
    """A way of asking a judge: all that decides its calls, and what their replies mean.

    It has no name, so that renaming one keeps its judgments.
    """

    source: str
    """The template: a bare question, or the blocks named in BLOCKS."""
    kind: str
    sees: Literal["both", "each", "claims"]
    labels: dict[str, float]
    """From -1 to 1: how far each label favours the response lettered A, or the one response shown."""
    letters: Literal["AB", "BA"]
    samples: int
    temperature: float
    max_tokens: int
    frame: dict[str, str] = field(default_factory=FRAME.copy)
    asked: dict[str, str] | None = None
    """For a protocol that is put to a criterion: the `criterion`, the `choices`, and its kind of `verdict`."""

    @cached_property
    def version(self) -> str:
        return content_id("protocol", {name: value for name, value in asdict(self).items() if value is not None})

    @cached_property
    def views(self) -> list[View]:
        if self.sees != "both":
            return [View(None, None, sample) for sample in range(self.samples)]
        return [View(first, self.letters, sample) for sample in range(self.samples) for first in (True, False)]

    @cached_property
    def blocks(self) -> frozenset[str]:
        return frozenset(template(self.source).blocks or ["question"])

    def text(self, block: str, **values: str) -> str:
        """Render one block. `first` and `second` are the letters of the responses as shown."""
        values |= {"first": self.letters[0], "second": self.letters[1]} | (self.asked or {})
        return _rendered(self.source, block, tuple(values.items()))


@lru_cache(maxsize=1024)
def _rendered(source: str, block: str, values: tuple[tuple[str, str], ...]) -> str:
    """Most blocks are the same for every item."""
    whole = template(source)
    render = whole.blocks.get(block, whole.root_render_func)
    return "".join(render(whole.new_context(dict(values)))).strip()
