"""The one sentence that says which protocols a judge is asked, and why no more."""

from collections.abc import Sequence

from judgehouse.ingest.store.trials import Decision

QUICK = "the effort is `quick`"


def asking(judge: str, benchmark: str, asked: Sequence[str], held: Sequence[str], why: str) -> str:
    reasons = [f"{why} (`--effort full` asks all)"] if why else []
    if held:
        reasons.append(
            f"{_listed(held)} judged most of it before, and would be left with gaps "
            f"(to stop, name the `protocols` of {judge})"
        )
    return f"{judge} on {benchmark}: asking {_listed(asked)}, as {', and '.join(reasons) or 'each earns its cost'}."


def to_be_tried(left: int, size: int) -> str:
    return f"the {_others(left)} will be tried on {size:,} hard items, and asked of the rest if worth the cost"


def dropped(left: int, decision: Decision) -> str:
    return (
        f"the {_others(left)} gained too little on {decision.tried:,} hard items of {decision.labels:,} with "
        f"development labels; that is {decision.share:.0%} of the full cost"
    )


def too_few_labels(left: int, labels: int, fewest: int) -> str:
    return f"trying the {_others(left)} takes {fewest} development labels, and it has {labels}"


def postponed(judge: str, benchmark: str) -> str:
    return f"{judge} on {benchmark}: too many judgments failed to choose its protocols, so the next run tries again."


def _others(count: int) -> str:
    return "other protocol" if count == 1 else f"other {count} protocols"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
