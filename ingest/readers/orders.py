"""What a row says beside its texts, as a request to a model has it: a system prompt, and tools."""

from judgehouse.ingest.readers.cells import decoded
from judgehouse.ingest.readers.conversations import with_orders
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.messages import system_text, tool_definitions
from judgehouse.ingest.records import Text

_WORDS_OF_A_PROMPT = 4


def orders_in_system(fields: Fields) -> str | None:
    """Anthropic's `system` is a system prompt, and ours a system's name. Beside messages, a sentence is no name."""
    if fields.columns.get("system") != "system" or "system" in fields.options.map:
        return None
    texts = ("prompt", "response", "response_a")
    has_messages = any(isinstance(fields.get(name), list | dict) for name in texts)
    value = fields.get("system") if has_messages else None
    if isinstance(value, list):
        return system_text(value)
    words = value.split() if isinstance(value, str) else []
    is_sentence = len(words) >= _WORDS_OF_A_PROMPT or (len(words) > 1 and words[-1].endswith((".", "!")))
    return fields.name("system") if is_sentence else None


def system_of(fields: Fields) -> str | None:
    """Return the name of the system that wrote a row's one response."""
    if not orders_in_system(fields):
        return fields.name("system") or fields.options.system
    model = fields.values.get("model")
    return fields.options.system or (model.strip() or None if isinstance(model, str) else None)


def with_tools(fields: Fields, prompt: Text) -> tuple[Text, list[str]]:
    """Return the prompt with the row's tool definitions in its system prompt, and the columns that held them."""
    found = {}
    for column in (fields.columns.get("tools"), "functions"):
        if column and (listing := tool_definitions(decoded(fields.values.get(column)))):
            found[column] = listing
    return (with_orders(prompt, "\n\n".join(found.values())) if found else prompt), list(found)
