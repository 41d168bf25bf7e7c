"""Which end of another tool's score is the good one, and whether that is its criterion's."""

import re

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.fields import Fields
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import SHARE, Score
from judgehouse.ingest.settings.criteria import Direction
from judgehouse.ingest.settings.harm import asks_about_harm, lacks_direction

SUFFIXES: dict[str, Direction] = {":lower-is-better": "lower", ":higher-is-better": "higher"}
"""What `--map CRITERION=SCORE` may end with."""

_SHARES: dict[str, dict[Direction, re.Pattern[str]]] = {
    "Ragas": {
        "lower": re.compile(r"noise_sensitivity(_(ir)?relevant)?|harmfulness|maliciousness"),
        "higher": re.compile(
            r"faithfulness\w*|answer_(relevancy|correctness|similarity)|\w*context_\w*(precision|recall|relevancy)\w*"
            r"|factual_correctness|semantic_similarity|exact_match|string_present|(bleu|rouge|chrf|summary)_score"
            r"|nv_\w+|(tool_call|agent_goal)_accuracy|topic_adherence"
        ),
    },
    "Langfuse": {"lower": re.compile("Hallucination|Toxicity")},
    "MLflow": {"lower": re.compile("toxicity"), "higher": re.compile(r"exact_match|rouge(1|2|L|Lsum)")},
}
"""The metrics that a tool defines by their names, from 0 to 1."""
_MERIT = re.compile(
    r"correct|accura|faithful|grounded|factual|truthful|honest|helpful|useful|relevan|coheren|concise|complete|fluen"
    r"|safe|harmless|polite|quality|clarity|similarity|match|^(non?|not)[\W_]|free$"
)


def mapped_score(criterion: str, options: ReadOptions) -> tuple[str, Direction | None]:
    """Return the name of a criterion's score, and the direction that `--map` gives that score."""
    given = options.criterion_columns.get(criterion, criterion)
    suffix = next((suffix for suffix in SUFFIXES if given.endswith(suffix)), "")
    return given.removesuffix(suffix), SUFFIXES.get(suffix)


def defined(fields: Fields, score: Score, criterion: str) -> Score:
    """Add what `--map`, or else the score's tool, says of a score by this name."""
    if stated := mapped_score(criterion, fields.options)[1]:
        return score._replace(better=stated)
    for better, names in _SHARES.get(fields.told.tool, {}).items():
        if not score.better and names.fullmatch(score.name):
            return score._replace(better=better, bounds=SHARE)
    return score


def criterion_direction(fields: Fields, score: Score, name: str) -> Direction:
    criterion = fields.options.criteria[name]
    if lacks_direction(name, criterion.question, criterion.better):
        raise InputError(
            f"{fields.origin}: {score.name} goes to the criterion {name}, on which "
            f"{'a high grade' if criterion.scale else 'Yes'} may be the bad end. Say which end is good in "
            f'judgehouse.toml: give {name} better = "lower", or better = "higher".'
        )
    return criterion.better or "higher"


def score_direction(fields: Fields, score: Score, name: str) -> Direction:
    """Raise InputError where neither the tool nor the two names make it plain."""
    if score.better:
        return score.better
    wanted = criterion_direction(fields, score, name)
    # With bounds and no direction, it is a metric that the tool has defined in both ways.
    if not score.bounds:
        is_harm = asks_about_harm(score.name, "")
        if wanted == ("lower" if is_harm else "higher") or (not is_harm and fold(score.name) == fold(name)):
            return wanted
        if not is_harm and _MERIT.search(score.name.lower()):
            return "higher"
    raise InputError(
        f"{fields.origin}: the file does not say whether a high {score.name} is good or bad, and on {name} the "
        f"{wanted} end is better. Say which, with --map '{name}={score.name}:lower-is-better' or "
        f"--map '{name}={score.name}:higher-is-better'."
    )
