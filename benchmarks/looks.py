"""Gates that are tried again as labels come in, and `compare` on a criterion. It prints two tables of results."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

from judgehouse.heads.gates.win_rates import Gates
from tests.heads.checks import Trial
from tests.heads.nights import Night, passes_while_labelling

TRIALS, HEADS = 1000, 100
BETTER, MARGIN = Gates(require_better=True), Gates(require_no_worse=0.05)
RATE, SCALE = Trial(0.7), Trial(0.55, is_scale=True, labelled_mean=0.55, skill=2)

# Each has the candidate at the threshold. Few prompts or a weak judge let the labels decide early.
LABELLING = [
    ("`--require-better`", "A useless judge", (Night(0.5, 400, 0.5), BETTER)),
    ("", "A judge that is 75% right", (Night(0.5, 400), BETTER)),
    ("`--require-no-worse 0.05`", "A judge that is 75% right", (Night(0.45, 400), MARGIN)),
    ("`check`, at 70%", "A useless judge", RATE.but(skill=0)),
    ("", "A judge that is 88% right", RATE),
    ("`check`, at 90%", "A useless judge", RATE.but(mark=0.9, skill=0)),
]
CRITERIA = [
    ("`--require-better`", "Pass or fail", RATE, BETTER, 0),
    ("", "1.5 times as long, and the judge likes length", RATE.but(liking=1, length_ratio=1.5), BETTER, 0),
    ("", "A scale", SCALE, BETTER, 0),
    ("`--require-no-worse 0.05`", "Pass or fail", RATE, MARGIN, -0.1),
    ("", "The labelled systems pass 95%", RATE.but(labelled_mean=0.95), MARGIN, -0.1),
    ("", "A scale", SCALE, MARGIN, -0.1),
]


def labelling_row(setup: tuple[str, str, Trial | tuple[Night, Gates]]) -> str:
    gate, name, own = setup
    if isinstance(own, Trial):
        lenders = own.lenders(HEADS) * (TRIALS // HEADS)
        shares = [own.passes_while_labelling(lenders[:200], counts_looks=False), own.passes_while_labelling(lenders)]
        shares.append(own.passes_while_labelling(lenders[:200], min(0.1, (1 - own.mark) * 0.7)))
    else:
        night, gates = own
        shares = [passes_while_labelling(night, gates, 200, False), passes_while_labelling(night, gates, TRIALS)]
        shares.append(passes_while_labelling(replace(night, win_rate=night.win_rate + 0.1), gates, 200))
    return _row(gate, name, shares)


def criterion_row(setup: tuple[str, str, Trial, Gates, float]) -> str:
    gate, name, trial, gates, threshold = setup
    lenders = trial.lenders(HEADS)
    shares = [trial.beats(lenders * (TRIALS // HEADS), gates, threshold)]
    return _row(gate, name, shares + [trial.beats(lenders * 4, gates, threshold + lead) for lead in (0.05, 0.1, 0.15)])


def _row(gate: str, name: str, shares: list[float]) -> str:
    return f"| {gate} | {name} | " + " ".join(f"{100 * share:.1f} |" for share in shares)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        print(f"| Gate | Set-up | If looks were not counted | At the threshold | Above it |\n{'|---' * 5}|")
        for line in pool.map(labelling_row, LABELLING):
            print(line, flush=True)
        print(f"\n| Gate | Set-up | At the threshold | +5 | +10 | +15 |\n{'|---' * 6}|")
        for line in pool.map(criterion_row, CRITERIA):
            print(line, flush=True)
