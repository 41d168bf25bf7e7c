"""AlpacaEval's annotations. Response a is `output_1`. The order of display is not recorded."""

from collections.abc import Iterator
from dataclasses import replace

from judgehouse.ingest.readers.fields import Fields, is_blank
from judgehouse.ingest.readers.layouts.judgments import hard, soft, unread
from judgehouse.ingest.readers.layouts.layout import Layout
from judgehouse.ingest.readers.layouts.plain import pair
from judgehouse.ingest.readers.rows import RowError
from judgehouse.ingest.records import Item, Verdict

_OF_THE_VERDICT = ("preference", "raw_completion", "price_per_example", "time_per_example")


def _item(fields: Fields) -> Item:
    return pair(fields, dropped=_OF_THE_VERDICT)


def _verdicts(fields: Fields) -> Iterator[Verdict]:
    completion = fields.values.get("raw_completion")
    reply = completion.get("text") if isinstance(completion, dict) else completion
    verdict = unread(fields, _item(fields), fields.name("annotator"), fields.options.protocol or "alpaca_eval")
    verdict = replace(verdict, reply=reply if isinstance(reply, str) else None)
    if is_blank(fields.values["preference"]):
        yield verdict
        return
    # It is 1 plus the probability that output_2 wins. Early versions wrote a tie as 0.
    preference = float(fields.values["preference"]) or 1.5
    if not 1 <= preference <= 2:
        raise RowError(f"preference is {preference}. It must lie between 1 and 2.")
    has_probabilities = isinstance(completion, dict) and "logprobs" in completion
    if preference in (1, 1.5, 2) and not has_probabilities:
        yield hard(verdict, 3 - 2 * preference)
    else:
        yield soft(verdict, probability=2 - preference)


ANNOTATIONS = Layout(
    "AlpacaEval verdicts",
    lambda f: f.has_columns("instruction", "output_1", "output_2", "preference", "annotator"),
    lambda f: [_item(f)],
    _verdicts,
)
