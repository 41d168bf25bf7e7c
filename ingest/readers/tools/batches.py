"""OpenAI's batches: requests in one file, replies in another, and failures in either or in a third."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.fields import dig
from judgehouse.ingest.readers.rows import Row, RowError
from judgehouse.ingest.readers.tools.tool import Requests, ToolFile, Values

_REQUESTED = ("messages", "input", "prompt", "instructions", "tools")
_MESSAGES = ("error.message", "error.code", "response.body.error.message", "response.body.error")
_ANSWER = ("message.content", "message.tool_calls", "message.function_call", "message.refusal", "text")


def join(rows: Iterable[Row]) -> Requests:
    """Return each request's body, with the `systems` that it was sent to.

    A request may name its model by an alias, and a reply names the version that this stood for.
    """
    bodies: dict[str, Values] = {}
    asked: dict[str, set[str]] = defaultdict(set)
    replies: list[tuple[str, str]] = []
    for row in rows:
        name = str(row.values["custom_id"])
        if "body" in row.values:
            body = {key: part for key, part in row.values["body"].items() if key in _REQUESTED}
            if bodies.setdefault(name, body) != body:
                raise InputError(f"{row.origin}: another request has the custom_id {name!r}. Add one batch at a time.")
            asked[name].add(str(row.values["body"].get("model") or ""))
        elif model := _model(row.values):
            replies.append((name, model))
    versions = {}
    for (alias, model), _ in Counter((min(asked[n]), m) for n, m in replies if len(asked[n]) == 1).most_common()[::-1]:
        versions[alias] = model
    return {
        name: body | {"systems": [versions.get(alias, alias) for alias in asked[name]]} for name, body in bodies.items()
    }


def failure(row: Values) -> str | None:
    if message := next(filter(None, (dig(row, path) for path in _MESSAGES)), row.get("error")):
        return str(message)
    if (code := dig(row, "response.status_code")) != 200:
        return f"HTTP status {code}"
    if (status := dig(row, "response.body.status")) not in (None, "completed"):
        return ": ".join(filter(None, (status, dig(row, "response.body.incomplete_details.reason"))))
    reason = dig(row, "response.body.choices.0.finish_reason")
    return f"incomplete: {reason}" if reason in ("length", "content_filter") and not _has_choice(row) else None


def prepare(row: Values, file: ToolFile) -> Iterator[Values]:
    request = file.requests.get(str(row["custom_id"]), row.get("body"))
    if request is None and "prompt" not in file.options.map:
        raise RowError(
            f"a batch's output has no prompts, and no request has the custom_id {row['custom_id']!r}. "
            "Name the batch's input file too, in the same command."
        )
    body = dig(row, "response.body")
    body = dict(body) if isinstance(body, dict) else {}
    if body.get("output") == []:
        body["output"] = ""
    if failure(row):
        body["model"] = _model(row) or _system(dig(request, "systems") or [], file)
        body["choices"] = body["choices"] if _has_choice(row) else None
    yield row | {"body": request, "response": {"body": body}}


def _has_choice(row: Values) -> bool:
    return any(dig(row, f"response.body.choices.0.{path}") for path in _ANSWER)


def _model(row: Values) -> str | None:
    return dig(row, "response.body.model")


def _models(rows: Iterable[Values]) -> list[str]:
    return list(set(filter(None, map(_model, rows))))


def _system(asked: list[str], file: ToolFile) -> str | None:
    """A request that failed has no reply to name its model."""
    systems = asked if len(asked) == 1 and asked[0] else file.survey(_models) or asked
    if len(systems) > 1 and "system" not in file.options.columns:
        raise InputError(
            f"its request failed, and could have gone to {' or '.join(sorted(systems))}. Add one batch at a time, "
            "with its input file."
        )
    return systems[0] if systems else None
