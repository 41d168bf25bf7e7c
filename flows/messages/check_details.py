"""The figures that follow a check's verdict and reason."""

from collections.abc import Iterator

from judgehouse.flows.messages.check import (
    Facts,
    Finding,
    doubt_in_words,
    errors_in_words,
    gaps_in_words,
    slices_in_words,
)


def details(facts: Facts, reason: str) -> Iterator[str]:
    asked, size = facts.question, len(facts.findings[0].responses.value)
    yield f"{asked.system} on {asked.benchmark}, by {asked.judge} ({asked.method}): {size:,} responses"
    if failures := int(facts.findings[0].responses.has_failed.sum()):
        yield f"The calls for {failures:,} of them failed. They count as the worst on every criterion."
    for own in facts.findings:
        found, covered = own.ruling.estimate, own.responses.is_covered
        outcome = {None: "", True: " Met.", False: " NOT met."}[facts.is_met(own)]
        name = own.name + (" (lower is better)" if own.criterion.is_lower_better else "")
        yield f"{name}: {own.estimate(found) if found else 'no verdicts'}, coverage {covered.mean():.1%}.{outcome}"
        lines = [gaps_in_words(own, facts)] * (not covered.all()) + list(_trust(own, facts))
        if own.below:
            lines.append(slices_in_words(own, facts) + " --by category makes that fail the gate." * (not asked.by))
        yield from (f"  {line}" for line in lines if line not in reason)


def _trust(own: Finding, facts: Facts) -> Iterator[str]:
    means, adjustment = own.ruling.means, own.ruling.adjustment
    alone = f" The judge alone: {own.share(means['none'].mean)}." if "none" in means else ""
    if adjustment == "labels":
        yield f"It rests on {means['labels'].n:,} random labels.{alone}"
    elif adjustment == "errors" and own.relation:
        measured = f"Labels on {own.relation.prompts:,} prompts measured the judge: {errors_in_words(own)}."
        yield f"{alone.lstrip()} {measured} Corrected for that: {own.share(means['errors'].mean)}."
    elif means and facts.trust_judge:
        yield "This is the judge's word alone, as --trust-judge asks."
    elif means:
        unmeasured = ": no labels have measured its errors, or its liking for length" * (not own.relation)
        yield f"This is the judge's word alone{unmeasured}."
    if own.ruling.doubt:
        yield doubt_in_words(own, facts)
    if adjustment != "labels" and (sample := means.get("labels")):
        yield f"{sample.n:,} random labels give {own.estimate(sample)}. So few only check the judge."
