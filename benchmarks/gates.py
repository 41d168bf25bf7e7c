"""How often each gate is met on simulated nights. It prints the table in docs/results.md."""

from dataclasses import replace

import numpy as np

from judgehouse.heads.gates.win_rates import Gates
from judgehouse.heads.statistics.correction import correct, labels_to_settle
from tests.heads.nights import Night, slice_alarms

NIGHTS = 2000
MARGIN, BETTER, ALARM = Gates(require_no_worse=0.05), Gates(require_better=True), Gates(fail_if_worse=True)
USUAL = Night(0)

SETUPS = [
    ("`--require-no-worse 0.05`", "1,500 prompts", MARGIN, USUAL),
    ("", "200 prompts", MARGIN, replace(USUAL, prompts=200)),
    ("", "4,000 prompts", MARGIN, replace(USUAL, prompts=4000)),
    ("", "A judge that is 90% right", MARGIN, replace(USUAL, accuracy=0.9)),
    ("", "50 labels measure the judge", MARGIN, replace(USUAL, labels=50)),
    ("", "40 random labels", MARGIN, replace(USUAL, sample=40)),
    ("", "600 random labels", MARGIN, replace(USUAL, sample=600)),
    ("", "1.5 times as long, and the judge likes length", MARGIN, replace(USUAL, liking=1, length_ratio=1.5)),
    (
        "",
        "The same, with `--adjustment style`",
        replace(MARGIN, at_equal_style=True),
        replace(USUAL, liking=1, length_ratio=1.5),
    ),
    (
        "",
        "A fifth of its losses are unjudgeable; `--min-coverage 0.8`",
        replace(MARGIN, min_coverage=0.8),
        replace(USUAL, hidden_losses=0.2),
    ),
    ("", "Unsound: `--trust-judge`", replace(MARGIN, trust_judge=True), USUAL),
    ("", "Unsound: the judge flatters it", MARGIN, replace(USUAL, flattery=0.4)),
    ("", "The same, with 600 random labels", MARGIN, replace(USUAL, flattery=0.4, sample=600)),
    ("`--require-better`", "1,500 prompts", BETTER, USUAL),
    ("", "200 prompts", BETTER, replace(USUAL, prompts=200)),
    ("`--fail-if-worse`", "1,500 prompts", ALARM, USUAL),
    ("", "200 prompts", ALARM, replace(USUAL, prompts=200)),
]
WIN_RATES = (0.35, 0.45, 0.5, 0.55, 0.65)


def settled_as_promised(draw: np.random.Generator) -> bool | None:
    """Label 60 of 3,000 prompts, and then as many more as `compare` names."""
    meetings, _ = Night(draw.uniform(0.3, 0.7), 3000, labels=0, sample=3000).play(draw)

    def corrected(labelled: int):
        return correct(
            meetings.probability, np.where(meetings.prompt < labelled, meetings.label, np.nan), meetings.prompt
        )

    if not (first := corrected(60)).ci_low <= 0.5 <= first.ci_high or not (more := labels_to_settle(first, 0.5)):
        return None
    return not (later := corrected(60 + more)).ci_low <= 0.5 <= later.ci_high


if __name__ == "__main__":
    print("| Gate | Set-up |", *(f"{rate:.0%} |" for rate in WIN_RATES), f"\n{'|---' * (2 + len(WIN_RATES))}|")
    for gate, name, gates, night in SETUPS:
        shares = (
            replace(night, win_rate=rate).passes(gates, NIGHTS if rate in (0.45, 0.5) else 400) for rate in WIN_RATES
        )
        print(f"| {gate} | {name} |", *(f"{100 * share:.1f} |" for share in shares), flush=True)
    print(f"\nOf 8 even slices of 60 prompts, one is named on {sum(slice_alarms(0.5, NIGHTS)):.1%} of nights.")
    print(f"A slice that truly wins 14% is named on {slice_alarms(0.14, NIGHTS)[0]:.1%}.")
    draw = np.random.default_rng(0)
    kept = [found for _ in range(NIGHTS) if (found := settled_as_promised(draw)) is not None]
    print(f"The labels that compare asks for settle {np.mean(kept):.1%} of {len(kept):,} open questions.")
