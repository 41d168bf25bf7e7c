"""What `compare` and `check` say alike: of a gate's power, of objections to a pass, and of the files and the record."""

import shlex
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from judgehouse.flows.messages.phrases import FAILURES, Background, about, amount, and_more, latency, spelt_out
from judgehouse.flows.messages.targets import wording
from judgehouse.heads.gates.contract import Objection, Stage
from judgehouse.heads.gates.power import trials_needed, visible_gap
from judgehouse.heads.statistics.reliability import AT_ITS_WORD, Reliability
from judgehouse.heads.targets import Target
from judgehouse.ingest.errors import counted

if TYPE_CHECKING:
    from judgehouse.ingest.store.parts import Look

IS_SLICE_MET = {
    **dict.fromkeys(("worse", "below", "above"), False),
    **dict.fromkeys(("not surely worse", "not surely below", "not surely above"), True),
}
"""By a slice's `finding`. One that could not be tested is absent."""

_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60}
_JUST_NOW = "just now"
_DROP = (
    "drop the earlier ones: take them out of the benchmark's `files`, or `add --replace` each system's latest at once."
)
HELD_BACK = (
    f"the latest response to each prompt would meet the gate, but earlier ones count too. If they should not, {_DROP}"
)
AFTER_THE_CAP = "repeat this command, which goes on from here, with a higher --max-cost or none."
PREVIEWED_SLICES = "These slices are not part of the recorded answer, but a preview on the last build."
EACH_PERIOD = (
    "The items of each {period} by themselves, in UTC. A drop is significantly worse than the {period}s before."
)


class Conclusion(NamedTuple):
    """The words that a result leads with."""

    verdict: str
    reason: str
    next_step: str | None
    is_favourable: bool | None = None


class Usage(NamedTuple):
    """What a system's responses took, as in `system_responses`."""

    latency_ms: float | None = None
    latency_p95_ms: float | None = None
    cost: float | None = None


def usage(system: str, took: Usage) -> str | None:
    parts = []
    if took.latency_ms is not None and took.latency_p95_ms is not None:
        usual, slow = latency(took.latency_ms), latency(took.latency_p95_ms)
        parts.append(f"takes {usual}" if usual == slow else f"takes {usual} at the median (95% within {slow})")
    if took.cost is not None:
        parts.append(f"costs {amount(took.cost, 'cost')} a response")
    return f"{system} {', and '.join(parts)}." if parts else None


def by_whom(judge: str, method: str) -> str:
    return judge if method == "baer" else f"{judge} ({method})"


def gate_verdict(gates: str, passed: bool) -> str:
    return f"Gate ({spelt_out(gates)}): {'met' if passed else 'NOT met'}."


def mark_in_words(criterion: Target, mark: float) -> str:
    return f"{mark:g}" if criterion.scale else f"{100 * mark:g}%"


def requirement_name(criterion: Target, mark: float | None) -> str:
    """What a check requires of a criterion. No mean can be required to pass the best value, so that stands for all."""
    if mark is None:
        return f"coverage of {criterion.name}"
    if criterion.goodness(mark) == 1:
        return f"all pass {criterion.name}"
    return f"{criterion.name} {wording(criterion.better).good_side} {mark_in_words(criterion, mark)}"


def out_of_date(command: str, at: datetime, has_revision: bool) -> str:
    why = "and the data have changed since" if has_revision else "and it is not known on what data"
    return f"Out of date: this answer is of {_moment(at)}, {why}. Run `judgehouse {command}` again."


def failed_run(at: datetime, calls: int, failed_calls: int) -> str:
    cause = f" Of its {calls:,} calls, {failed_calls:,} failed." if failed_calls else ""
    return f"The last run, of {_moment(at)}, failed.{cause}"


def last_gate(passed: bool, at: datetime, is_out_of_date: bool) -> str:
    start = "Out of date: the" if is_out_of_date else "The"
    return f"{start} last gate was {'met' if passed else 'NOT met'}, {_moment(at)}"


def origin(command: str, at: datetime | None) -> str:
    """`at` is None for a preview."""
    if at:
        return f"This is what `judgehouse {command}` answered at {_moment(at)}."
    return f"A preview on the last build: `judgehouse {command}` has not recorded this."


def _moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


def vouch_or(benchmark: str, labelled: int, otherwise: str) -> str:
    """The next step where labels that are not known to be random would decide, if they were."""
    if not labelled:
        return otherwise
    return (
        f"say whether the {labelled:,} labels at hand are a random sample, as they would then decide. If they are, set "
        f"`random_labels = true` under [benchmarks.{benchmark}]. If not, {otherwise}"
    )


def no_verdicts(status: str, item_id: str) -> str:
    explain = f"`judgehouse explain {shlex.quote(item_id)}`"
    return f"{FAILURES[status]} {explain} shows what it was asked, and what came back. Try another model or server."


def too_few_prompts(prompts: int, fewest: int) -> str:
    return f"Only {prompts:,} {'prompt has' if prompts == 1 else 'prompts have'} a verdict, and it takes {fewest}."


def stricter_bound(look: int) -> str:
    if look > 1:
        return f"this is look {look} at a growing set of labels, and each look after the first needs a 99.6% interval"
    return "a gate on labels needs a 96% interval, which leaves room for adding more later"


def between_looks(stage: Stage) -> tuple[str, str]:
    """Return what follows "but" where `--until-decided` holds back a pass, and the next step."""
    if stage == "early":
        return "it is too early to tell", "ask about it alone, to go on from here."
    return "the last look of --until-decided needs a 96% interval", "add prompts. It is too close to call with these."


def look_in_words(candidate: str | None, look: "Look", outcome: bool | None) -> str:
    start = f"{candidate}, after" if candidate else "After"
    state = {None: "not decided yet", True: "the gate is met", False: "the gate is not met"}[outcome]
    return f"{start} {look.prompts:,} of {look.total:,} prompts: {state}."


def stopped(look: "Look", calls: float, cost: float | None, asked: str | None) -> str:
    """`calls` and `cost` are what the judge would have taken for the rest."""
    if look.is_capped:
        return f"--max-cost was reached during the first {look.prompts:,} of {look.total:,} prompts."
    if look.is_last:
        return f"All {look.total:,} prompts were judged."
    saved = (
        [f"{about(calls)} calls to the judge" + (f" (about {amount(cost, 'cost')})" if cost else "")] if calls else []
    )
    saved += [f"asking {asked} the other {(look.total or 0) - look.prompts:,}"] if asked else []
    return (
        f"Only {look.prompts:,} of {look.total:,} prompts were judged, in a random order."
        + (f" That saved {', and '.join(saved)}." if saved else "")
        + " Stopping early tends to overstate the difference a little."
    )


def recent(since: datetime, undated: int) -> str:
    left_out = f" {undated:,} have no time, and are left out." if undated else ""
    return f"Only the items since {_moment(since)} count.{left_out}"


def sampled_by_day(size: int) -> str:
    return (
        f"At most {counted(size, 'item')} a day are judged. A figure for several days samples each day at the same "
        "rate, so that it stands for all the traffic."
    )


def drops_in_words(by: str | None, drops: Mapping[str, bool] | None) -> list[str]:
    if not (periods := [name for name, is_drop in (drops or {}).items() if is_drop]):
        return []
    when = f"on {and_more(periods, 3)}" if by == "day" else f"in the week of {and_more(periods, 3)}"
    return [f"A drop {when}: significantly worse than the {by}s before."]


def what_it_sees(
    prompts: int, trials: float | None, reliability: Reliability, margin: float | None, prompts_needed: int | None
) -> str:
    gap = visible_gap(trials or prompts, reliability, margin or 0)
    start = f"With {prompts:,} prompts,"
    if margin is None and gap >= 0.5:
        return f"{start} this gate may miss a drop of any size."
    if margin is None:
        return (
            f"{start} this gate will probably fail a candidate whose true win rate is {0.5 - gap:.0%} or less. "
            "Smaller drops may be missed."
        )
    sentence = f"{start} a true win rate of {0.5 - margin + gap:.0%} or more is likely to pass."
    sentence = sentence if gap - margin < 0.5 else f"{start} this gate may fail even a system that always wins."
    if not prompts_needed or prompts_needed <= prompts:
        return sentence
    return f"{sentence} An equal system needs {_prompts_or_labels(prompts_needed, margin)}."


def outlook(benchmarks: Sequence[str], judge: str, prompts: int, measured: Reliability | None, margin: float) -> str:
    """Before a run, so no verdict is supposed to be a tie."""
    start, reliability = f"{and_more(benchmarks, 3)}, by {judge}:", measured or AT_ITS_WORD
    if not reliability.is_fit:
        return f"{start} labels do not show that this judge beats chance, so no gate will be met on its word."
    sees = _alarm_sees(visible_gap(prompts, reliability))
    caveat = "" if measured else " That takes the judge at its word, as no labels have measured it."
    return (
        f"{start} with {prompts:,} prompts and no ties, --fail-if-worse {sees}. To pass --require-no-worse {margin:g}, "
        f"an equal system needs {_prompts_or_labels(trials_needed(reliability, margin), margin)}."
        f"{caveat}"
    )


def _alarm_sees(gap: float) -> str:
    return f"catches a true win rate of {0.5 - gap:.0%} or less" if gap < 0.5 else "may miss a drop of any size"


def _prompts_or_labels(prompts: float, margin: float) -> str:
    labels = trials_needed(AT_ITS_WORD, margin)
    return f"{about(prompts)} prompts" + (f", or {about(labels)} that are all labelled" if labels < prompts else "")


def lacking(absentee: Mapping[str, Any]) -> str:
    """Of a judge that lacks verdicts."""
    return f"{absentee['member']} lacks {absentee['items']:,} ({', '.join(absentee['causes'])})"


def disputed(labelled: int, figure: str) -> str:
    return f"the {labelled:,} labels at hand dispute that: as a random sample, they would give {figure}"


def other_reading(objection: Objection, figure: str | None, last_files: Sequence[str]) -> tuple[str, str]:
    """Return what follows "but", and the next step."""
    gives = figure or "no verdict"
    if objection.fault == "repeats":
        return (
            f"that rests on repeated prompts: with each of the {objection.prompts:,} counted once, it is {gives}",
            "remove the rows that are repeated by mistake, or give every prompt as many samples.",
        )
    if objection.fault == "earlier":
        return (
            f"that rests on earlier responses: by the latest to each of {objection.prompts:,} prompts, it is {gives}",
            f"go by the latest, as earlier responses cannot carry a gate. To see their own answer, {_DROP}",
        )
    return (
        f"that rests on earlier files: those that came last, {and_more(last_files, 2)}, give {gives} "
        f"on {objection.prompts:,} prompts",
        f"if all the files are one set, `add` them with one command. If not, {_DROP}",
    )


def ago(elapsed: timedelta) -> str:
    for name, seconds in _SECONDS.items():
        if (count := int(elapsed.total_seconds() // seconds)) >= 2:
            return f"{count:,} {name} ago"
    return _JUST_NOW


def age(written_at: Mapping[str, datetime | None], now: datetime) -> str | None:
    """A system whose responses came from no file has no time."""
    ages = {system: ago(now - moment) for system, moment in written_at.items() if moment}
    if not ages:
        return None
    (first, when), *others = ages.items()
    if len(ages) == len(written_at) and len(set(ages.values())) == 1:
        return (Background if when == _JUST_NOW else str)(f"The responses were written {when}.")
    rest = "".join(f", and those of {system} {time}" for system, time in others)
    return f"The responses of {first} were written {when}{rest}."


def pooled(files: Mapping[str, int]) -> str | None:
    if not (parts := [f"{count:,} for {system}" for system, count in files.items() if count > 1]):
        return None
    return f"Several files count together: {' and '.join(parts)}."


def old_responses(counts: Mapping[str, int]) -> str | None:
    if not (parts := [f"{count:,} by {system}" for system, count in counts.items() if count]):
        return None
    return f"Responses that are no longer in their files, and were not counted: {' and '.join(parts)}."


def far_fewer(size: int, last_size: int) -> str:
    return f"This answer is on {size:,} items, where the last was on {last_size:,}. See that the files are whole."
