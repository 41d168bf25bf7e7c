"""Another tool's scores as verdicts: on criteria, or else on whether an answer is right.

A score is reversed if its good end is not its criterion's.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from judgehouse.ingest import kinds
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.protocols.criteria import join_name
from judgehouse.ingest.readers.columns import fold
from judgehouse.ingest.readers.fields import Fields, is_blank
from judgehouse.ingest.readers.labels import has_meaning, read_label
from judgehouse.ingest.readers.layouts import judgments, rubrics
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import SHARE, RowError, ToolScore
from judgehouse.ingest.records import Item, Verdict
from judgehouse.ingest.settings.criteria import Direction
from judgehouse.ingest.settings.harm import asks_about_harm, lacks_direction

_OF_CORRECTNESS = re.compile(
    r".*(correct|accura|factual|match|modelgraded).*|includes|equals|exact|choice|answer|pattern|f1|pass|label"
)
_OF_ERRORS = re.compile("incorrect|inaccura|mismatch|nonfactual|error")
_PASSED = {"pass": True, "passed": True, "fail": False, "failed": False}
_FRACTION = re.compile(r"0[.,]\d*[1-9]\d*|\d(\.\d+)?e-\d+")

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


def criteria_of(score: ToolScore, options: ReadOptions) -> list[str]:
    names = {fold(score.name), fold(f"feedback.{score.name}")}
    if score.column and score.name in score.column:
        names.add(fold(score.column))
    return [name for name in options.judged if fold(mapped_score(name, options)[0]) in names]


def is_taken(score: ToolScore, fields: Fields) -> bool:
    if fields.options.criteria:
        return bool(criteria_of(score, fields.options))
    name = fold(score.name)
    return fields.has("response_a") or bool(_OF_CORRECTNESS.fullmatch(name) and not _OF_ERRORS.search(name))


def spellings(score: ToolScore) -> set[str]:
    """Return the ways in which `--map` may name a score."""
    names = (score.name, f"feedback.{score.name}", score.column or score.name)
    return {fold(name + suffix) for name in names for suffix in ("", *SUFFIXES)}


def refusal(file: str, scores: Sequence[str]) -> InputError:
    name = re.sub(r"\W+", "_", scores[0]).strip("_").lower()
    return InputError(
        f"{file} has scores for {', '.join(scores)}, and the benchmark has no such criterion. Declare one in "
        f'judgehouse.toml, as in [benchmarks.NAME.criteria] {name} = {{ question = "..." }}, with no scale for scores '
        "from 0 to 1. For a criterion that you have, name its score with --map CRITERION=SCORE."
    )


def verdicts(fields: Fields, item: Item, turned: set[tuple[str, str]]) -> Iterator[Verdict]:
    """Yield a row's scores as verdicts.

    The protocol is named for the tool, and so is the judge where the file names no model.
    Each score that is turned round is added to `turned`, with its criterion.
    """
    if any(response.failure for response in item.responses):
        return
    tool, options = re.sub(r"\W+", "_", fields.tool.name.lower()), fields.options
    protocol = options.protocol or tool
    given: Counter[tuple[str, str | None]] = Counter()
    for score in (score for score in fields.tool.scores if is_taken(score, fields)):
        for name in criteria_of(score, options) or [""]:
            full_name = join_name(protocol, name) if name else re.sub(r"\W+", "_", f"{protocol} {score.name.lower()}")
            verdict = judgments.unread(fields, item, options.judge or score.judge or tool, full_name)
            verdict = replace(verdict, kind=item.kind, sample=given[full_name, verdict.judge], reply=score.reason)
            given[full_name, verdict.judge] += 1
            if score.error:
                yield replace(verdict, status="error", reply=score.error)
            elif is_blank(score.value) or fold(str(score.value)) == "nan":
                yield verdict
            elif name:
                graded, is_turned = _on_criterion(fields, verdict, defined(fields, score, name), name)
                if is_turned:
                    turned.add((score.name, name))
                yield _opposite(graded) if is_turned else graded
            else:
                yield _pass_or_fail(fields, verdict, score)


def _on_criterion(fields: Fields, verdict: Verdict, score: ToolScore, name: str) -> tuple[Verdict, bool]:
    """Return the verdict in the score's direction, and whether the criterion has the other."""
    criterion, written = fields.options.criteria[name], str(score.value)
    wanted = criterion_direction(fields, score, name)
    if score.passed is None and (
        has_meaning(fields, written) or (fold(written) in map(fold, criterion.levels.values()) and not score.bounds)
    ):
        # It is in the criterion's own words.
        grade = rubrics.grade(fields, score.value, name)
        return judgments.hard(verdict, None if grade is None else 2 * criterion.share(grade) - 1), False
    passed = _PASSED.get(fold(written)) if score.passed is None else score.passed
    if passed is not None and not criterion.scale:
        # The tool knows its threshold.
        better = score.better or "higher"
        return judgments.hard(verdict, 1 if passed == (better == "higher") else -1), better != wanted
    is_turned = score_direction(fields, score, name) != wanted
    if criterion.scale:
        return judgments.hard(verdict, _sign_on_scale(fields, score, name)), is_turned
    return _pass_or_fail(fields, verdict, score), is_turned


def _opposite(verdict: Verdict) -> Verdict:
    if verdict.score is None or verdict.probability is None:
        return verdict
    return replace(verdict, score=0.0 - verdict.score, probability=1 - verdict.probability)


def _sign_on_scale(fields: Fields, score: ToolScore, name: str) -> float | None:
    """From -1 to 1. A tool's own scale is stretched over the criterion's."""
    if not score.bounds:
        grade = rubrics.grade(fields, score.value, name)
        return None if grade is None else 2 * fields.options.criteria[name].share(grade) - 1
    low, high = score.bounds
    with suppress(ValueError):
        value = float(score.value.replace(",", ".") if isinstance(score.value, str) else score.value)
        if -1e-6 <= (share := (value - low) / (high - low)) <= 1 + 1e-6:
            return 2 * min(max(share, 0), 1) - 1
    problem = f"{score.name} is {str(score.value)[:40]}, and {fields.tool.name}'s runs from {low} to {high}."
    if score.bounds == next(other.bounds for other in fields.tool.scores if other.name == score.name):
        raise RowError(f"{problem} Correct it, or leave it empty.")
    raise InputError(
        f"{fields.origin}: {problem} If it is a score of your own, on the scale of {name}, say which end is good: "
        f"--map '{name}={score.name}:lower-is-better', or --map '{name}={score.name}:higher-is-better'."
    )


def _pass_or_fail(fields: Fields, verdict: Verdict, score: ToolScore) -> Verdict:
    if score.passed is not None:
        return judgments.hard(verdict, 1 if score.passed else -1)
    if verdict.kind is kinds.PAIRS:
        return judgments.hard(verdict, read_label(fields, score.value, kinds.PAIRS)[0])
    if score.bounds not in (None, SHARE):
        raise InputError(f"{fields.origin}: {score.name} is a grade, and no pass or fail. Its criterion needs a scale.")
    if _FRACTION.fullmatch(written := str(score.value).strip()):
        return judgments.soft(verdict, probability=float(written.replace(",", ".")))
    if re.fullmatch(r"1\.0{6}\d*", written):
        return judgments.hard(verdict, 1)
    if re.fullmatch(r"-\d.*|1\.0*[1-9]\d*", written) and not has_meaning(fields, written):
        raise RowError(f"{score.name} is {written[:40]}, outside 0 to 1. Give its criterion a scale.")
    return judgments.hard(verdict, read_label(fields, written.replace(",", "."), kinds.ANSWERS)[0])


def mapped_score(criterion: str, options: ReadOptions) -> tuple[str, Direction | None]:
    """Return the name of a criterion's score, and the direction that `--map` gives that score."""
    given = options.criterion_columns.get(criterion, criterion)
    suffix = next((suffix for suffix in SUFFIXES if given.endswith(suffix)), "")
    return given.removesuffix(suffix), SUFFIXES.get(suffix)


def defined(fields: Fields, score: ToolScore, criterion: str) -> ToolScore:
    """Add what `--map`, or else the score's tool, says of a score by this name."""
    if stated := mapped_score(criterion, fields.options)[1]:
        return score._replace(better=stated)
    for better, names in _SHARES.get(fields.tool.name, {}).items():
        if not score.better and names.fullmatch(score.name):
            return score._replace(better=better, bounds=SHARE)
    return score


def criterion_direction(fields: Fields, score: ToolScore, name: str) -> Direction:
    criterion = fields.options.criteria[name]
    if lacks_direction(name, criterion.question, criterion.better):
        raise InputError(
            f"{fields.origin}: {score.name} goes to the criterion {name}, on which "
            f"{'a high grade' if criterion.scale else 'Yes'} may be the bad end. Say which end is good in "
            f'judgehouse.toml: give {name} better = "lower", or better = "higher".'
        )
    return criterion.better or "higher"


def score_direction(fields: Fields, score: ToolScore, name: str) -> Direction:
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
