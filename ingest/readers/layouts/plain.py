"""What a layout is, and our own: for pairs, answers, outputs, labels and questions."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from judgehouse.ingest import kinds
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.column_use import check_left_out
from judgehouse.ingest.readers.columns import SPELLINGS, fold
from judgehouse.ingest.readers.conversations import (
    read_field,
    separate,
    split_thought,
    system_of,
    system_prompt_in_system,
    with_tools,
)
from judgehouse.ingest.readers.fields import Fields, as_text, is_blank, passage_text
from judgehouse.ingest.readers.labels import read_label
from judgehouse.ingest.readers.rows import MissingColumn, RowError
from judgehouse.ingest.records import (
    Item,
    Label,
    Output,
    Question,
    Response,
    SplitName,
    Text,
    Turn,
    Verdict,
    plain,
    turns,
)

_COMMON = ("id", "prompt", "label", "category", "split", "annotator", "context", "system_prompt", "conversations")
_PAIR = ("response_a", "response_b", "system_a", "system_b", "context_a", "context_b")
ANSWER = ("response", "references", "system")

_TOTALS = ("total", "totals", "grandtotal", "average")

# The names of our splits, and those that data sets use.
_SPLITS = {name: name for name in get_args(SplitName)}
_SPLITS |= dict.fromkeys(("dev", "train", "validation", "valid", "val"), "development")

_NO_ERROR = {"", "false", "no", "none", "null", "nan", "na", "nil", "ok", "success", "0", "00"}
_MEASURE = re.compile(r"-?\d*[.,]\d+")
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Layout:
    """One way in which a file lays out its rows: how to recognise it, and how to make records of a row."""

    holds: str
    """What such a file holds, in words for a message."""
    fits: Callable[[Fields], bool]
    items: Callable[[Fields], Iterable[Item | Output | Label]] | None = None
    verdicts: Callable[[Fields], Iterable[Verdict]] | None = None
    carries_items: bool = True
    """False if its rows are labels on items, or outputs that are yet to be paired."""


def make_item(
    fields: Fields,
    kind: kinds.Kind,
    prompt: Text | None,
    responses: Sequence[Response],
    used: Collection[str] = (),
    dropped: Collection[str] = (),
) -> Item:
    """Return an unlabelled item with the fields that every layout may have. Other columns are kept as extra."""
    extra: dict[str, object] = {}
    is_unasked = is_blank(prompt) or (isinstance(prompt, str) and fold(prompt[:20]) in _TOTALS)
    if is_unasked and all(is_blank(response.text) for response in responses):
        raise RowError("it has no prompt and no response. If it only holds units or totals, remove it.")
    names = [name.replace("response", "thought") for name in kind.responses]
    # A criterion may have that name, and a column that is no text holds something else.
    given = {n: text for n in names if isinstance(text := fields.get(n), str) and n not in fields.options.criteria}
    responses = [
        _without_thought(response, given.get(name, "")) for name, response in zip(names, responses, strict=True)
    ]
    errors = [
        name.replace("response", "error")
        for name, response in zip(kind.responses, responses, strict=True)
        if response.error
    ]
    used = (*used, *given, *errors)
    if isinstance(prompt, tuple):
        prompt, thought = split_thought(prompt, tags=False)
        extra = {"prompt_thought": thought} if thought else {}
    if "sample" in fields.options.columns and "sample" not in used:
        extra |= {"sample": sample} if (sample := fields.name("sample")) else {}
    prompt, texts = separate(prompt, [response.text for response in responses])
    # Preference sets have a `system` of their own.
    if "chosen" not in used and (system_prompt := system_prompt_in_system(fields)):
        prompt, used = (Turn("system", system_prompt), *turns(prompt, "user")), (*used, "system")
        dropped = dropped if kind.is_swappable or fields.options.system else (*dropped, "model")
    prompt, tools = with_tools(fields, _with_system_prompt(fields, prompt))
    return Item(
        fields.origin,
        kind,
        prompt,
        tuple(response._replace(text=text) for response, text in zip(responses, texts, strict=True)),
        id=fields.name("id"),
        context=_context(fields, "context"),
        category=fields.name("category"),
        split=fields.choice("split", _SPLITS),
        annotator=fields.name("annotator"),
        comment=comment_of(fields),
        extra=fields.others((*_COMMON, *used), (*dropped, *tools, *_context_columns(fields, "context")))
        | extra
        | _time(fields),
    )


def _without_thought(response: Response, given: str) -> Response:
    """Where a column has the thought, as in our own export, the text is the answer whatever tags it holds."""
    known = response.thought or given.strip()
    text, thought = split_thought(response.text, tags=not known)
    return response._replace(text=text, thought="\n\n".join(filter(None, (known, thought))) or None)


def text_of(fields: Fields, field: str) -> Text:
    """Read a prompt or a response. An export of ours keeps the turns of a conversation beside its transcript."""
    if not fields.has(field):
        raise MissingColumn(field)
    conversations = fields.nested("conversations")
    value = conversations.get(field) if isinstance(conversations, dict) else None
    if value is None and field == "response" and isinstance(conversations, dict):
        value = conversations.get("response_a")
    return read_field(fields, fields.get(field) if value is None else value, field)


def response_of(fields: Fields, field: str, system: str | None, context: str | None = None) -> Response:
    """Read a response. A call that failed may have left no text at all."""
    error = error_of(fields, field)
    text = "" if error and is_blank(fields.get(field)) else text_of(fields, field)
    return Response(text, system, context, error=error)


def prompt_of(fields: Fields) -> Text | None:
    return text_of(fields, "prompt") if fields.has("prompt") else None


def pair(fields: Fields, used: Collection[str] = (), dropped: Collection[str] = ()) -> Item:
    responses = [
        response_of(fields, f"response_{x}", fields.name(f"system_{x}"), _context(fields, f"context_{x}")) for x in "ab"
    ]
    item = make_item(fields, kinds.PAIRS, prompt_of(fields), responses, (*_PAIR, *used), dropped)
    item.label = read_label(fields, fields.get("label"), kinds.PAIRS, [r.system for r in responses])[0]
    check_left_out(fields, item)
    return item


def answer(fields: Fields, used: Collection[str] = ()) -> Item:
    response = response_of(fields, "response", system_of(fields))
    item = make_item(fields, kinds.ANSWERS, prompt_of(fields), [response], (*ANSWER, *used))
    item.references = references(fields)
    item.label = read_label(fields, fields.get("label"), kinds.ANSWERS)[0]
    check_left_out(fields, item)
    return item


def question(fields: Fields) -> Question:
    text, thought = split_thought(text_of(fields, "prompt"), tags=False)
    prompt = _with_system_prompt(fields, plain(turns(text, "user"), "user"))
    extra = fields.others((*_COMMON[1:], *ANSWER)) | ({"prompt_thought": thought} if thought else {})
    extra |= _time(fields)
    split, context = fields.choice("split", _SPLITS), _context(fields, "context")
    # With no response to judge yet, a column named `answer` can only be the reference.
    field = "response" if fields.columns.get("response", "").lower() == "answer" else "references"
    asked = Question(fields.origin, prompt, references(fields, field), context, fields.name("category"), split, extra)
    check_left_out(fields, asked)
    return asked


def _outputs(fields: Fields) -> Iterator[Output]:
    item = answer(fields)
    if item.references or item.label is not None:
        raise RowError("it has references or a label, and the first row has none. Give every row those columns.")
    if not item.responses[0].system:
        raise RowError(
            "it names no system and has no references. For outputs to be paired, add a `system` column or pass "
            "--system NAME. For answers to be graded, add `references`. To grade without them, give the "
            "benchmark `criteria` in judgehouse.toml."
        )
    response = item.responses[0]._replace(context=item.context)
    extra = item.extra | ({"source_id": item.id} if item.id else {})
    yield Output(item.origin, item.prompt, response, item.category, item.split, extra)


def _labels(fields: Fields, key: str = "id") -> Iterator[Label]:
    label, kind = read_label(fields, fields.get("label"), kinds.PAIRS if fields.has("response_a") else None)
    if not (name := fields.name(key)):
        raise RowError(f"its {key} is empty, so its label has no item. Fill that in, or remove the row.")
    may_be_drawn = key == "id" and fields.columns[key].strip().lower() == "id"
    who, comment = fields.name("annotator"), comment_of(fields)
    yield Label(fields.origin, name, label, kind, who, key == "draw_id", may_be_drawn=may_be_drawn, comment=comment)


def comment_of(fields: Fields) -> str | None:
    """A criterion may have that name, and a column that is no text holds something else."""
    is_criterion = fold(fields.columns.get("comment", "")) in map(fold, fields.options.criteria)
    return (text.strip() or None) if isinstance(text := fields.get("comment"), str) and not is_criterion else None


def references(fields: Fields, field: str = "references") -> tuple[str, ...]:
    return tuple(as_text(value, "a reference") for value in fields.listed(field) if not is_blank(value))


def _context_columns(fields: Fields, field: str) -> list[str]:
    if len(named := fields.options.named.get(field, ())) < 2:
        return [fields.columns[field]] if fields.has(field) else []
    return [column for name in named for column in fields.values if fold(column) == fold(name)]


def _context(fields: Fields, field: str) -> str | None:
    """`--map` may name several columns, which are joined."""
    values: list[Any] = [fields.values[column] for column in _context_columns(fields, field)]
    passages = [passage for value in values for passage in (value if isinstance(value, list) else [value])]
    return "\n\n".join(as_text(passage_text(passage), field) for passage in passages if not is_blank(passage)) or None


def _with_system_prompt(fields: Fields, prompt: Text) -> Text:
    system_prompt = fields.name("system_prompt")
    return (Turn("system", system_prompt), *turns(prompt, "user")) if system_prompt else prompt


SHEET = Layout(
    "a labelling sheet", lambda f: f.has("draw_id", "label"), lambda f: _labels(f, "draw_id"), carries_items=False
)
PAIRS = Layout("pairs", lambda f: f.has("response_a") or f.has("response_b"), lambda f: [pair(f)])
ANSWERS = Layout(
    "answers", lambda f: f.has("response", "references") or f.has("response", "label"), lambda f: [answer(f)]
)
OUTPUTS = Layout("outputs", lambda f: f.has("response"), _outputs, carries_items=False)
LABELS = Layout("labels", lambda f: f.has("id", "label") and not f.has("prompt"), _labels, carries_items=False)
QUESTIONS = Layout("questions", lambda f: f.has("prompt") and not f.has("label"))


def error_of(fields: Fields, response: str) -> str | None:
    """Return why the call for this response, such as "response_a", failed.

    Beside a whole response, a column that is merely named `error` may as well hold a reviewer's note.
    """
    field = response.replace("response", "error")
    value = fields.get(field)
    if fields.options.columns.get(field) == "" and not _is_answered(fields, response):
        # The notes that `--map` dismissed were beside responses.
        usual = {fold(name) for name in (field, *SPELLINGS[field])}
        value = next((cell for column, cell in fields.values.items() if fold(column) in usual), None)
    if field in fields.options.criteria or is_blank(value) or fold(message := str(value)) in _NO_ERROR:
        return None
    is_declared = field in fields.options.columns or field in fields.tool.columns
    if not is_declared and _is_answered(fields, response):
        if _MEASURE.fullmatch(message):
            return None
        column = fields.columns[field]
        raise InputError(
            f"{fields.origin} has both a response and {message[:60]!r} under {column!r}. If that means that its call "
            f"failed, use --map '{field}={column}'. If it is only a note, use --map {field}= with nothing after it."
        )
    return " ".join(message.split())[:_MOST_CHARACTERS]


def _is_answered(fields: Fields, response: str) -> bool:
    value = fields.get(response)
    return not is_blank(value) and value != [] and not Response(read_field(fields, value, response)).failure


def _time(fields: Fields) -> dict[str, object]:
    """A column that `--map` or a tool names as the time is kept under our name for it too."""
    if "time" not in fields.options.columns and "time" not in fields.tool.columns:
        return {}
    return {} if is_blank(value := fields.get("time")) else {"time": str(value).strip()}
