"""How often `check` is met on simulated systems. It prints the table in docs/results.md."""

from concurrent.futures import ProcessPoolExecutor

from tests.heads.checks import Trial

HEADS, FOR_POWER = 200, 100
LEADS = (0.05, 0.1, 0.15)
RATE, SCALE = Trial(), Trial(0.625, is_scale=True, labelled_mean=0.55, skill=2)

SETUPS = [
    ("80%", "As above", RATE),
    ("", "A strong judge", RATE.but(skill=2.5)),
    ("", "A weak judge", RATE.but(skill=0.5)),
    ("", "A useless judge", RATE.but(skill=0)),
    ("", "A lenient judge, which passes half of the fails", RATE.but(leniency=1.2)),
    ("", "The same, with verdicts and no probabilities", RATE.but(leniency=1.2, is_hard=True)),
    (
        "",
        "A strong judge, and a fifth of the labels are given at random",
        RATE.but(skill=2.5, careless=0.2, labelled_mean=0.6),
    ),
    ("", "The labelled systems pass 85%", RATE.but(labelled_mean=0.85)),
    ("", "30 labels", RATE.but(labels=30)),
    ("", "1,000 labels and 2,000 prompts", RATE.but(labels=1000, prompts=2000)),
    ("", "About 5 fails among 100 labels", RATE.but(labels=100, labelled_mean=0.95)),
    ("", "30 prompts", RATE.but(prompts=30)),
    ("", "4 responses to each of 100 prompts", RATE.but(prompts=100, per_prompt=4)),
    ("", "The labels are on the system's own responses", RATE.but(is_own=True)),
    ("", "40 random labels besides", RATE.but(sample=40)),
    ("", "150 random labels, and no others", RATE.but(is_own=True, labels=150, sample=150)),
    ("", "1.5 times as long, and the judge likes length", RATE.but(liking=1, length_ratio=1.5)),
    ("", "Half of its fails are unjudgeable; `--min-coverage 0.8`", RATE.but(hidden=0.5, min_coverage=0.8)),
    ("", "The judge's 40 lowest were labelled too", RATE.but(picked=40)),
    ("", "The judge misjudges each of 12 labelled systems, and this one", RATE.but(whims=0.4)),
    ("", "Unsound: `--trust-judge`, and the judge is lenient", RATE.but(is_trusted=True, leniency=1.2)),
    ("", "Unsound: the judge flatters it", RATE.but(flattery=0.6)),
    ("", "The same, with 200 random labels", RATE.but(flattery=0.6, sample=200)),
    ("50%", "As above", RATE.but(mark=0.5)),
    ("", "A weak judge", RATE.but(mark=0.5, skill=0.5)),
    ("95%", "A strong judge", RATE.but(mark=0.95, skill=2.5)),
    ("", "A lenient judge", RATE.but(mark=0.95, leniency=1.2, is_hard=True)),
    ("", "41 random labels, and no others", RATE.but(mark=0.95, is_own=True, labels=41, sample=41)),
    ("", "200 random labels, and no others", RATE.but(mark=0.95, is_own=True, sample=200)),
    ("3.5", "As above", SCALE),
    ("", "A weak judge", SCALE.but(skill=0.8)),
    ("", "30 labels", SCALE.but(labels=30)),
    ("", "100 random labels, and no others", SCALE.but(is_own=True, labels=100, sample=100)),
    ("", "A fifth of the labels are given at random", SCALE.but(careless=0.2, labelled_mean=0.45)),
    ("", "The labelled systems have a mean of 3.8", SCALE.but(labelled_mean=0.7)),
    ("4.5", "As above", SCALE.but(mark=0.875)),
    ("", "A judge that only sees the top", SCALE.but(mark=0.875, bend=3)),
    ("", "A lenient judge that only sees the bottom", SCALE.but(mark=0.875, bend=0.5, leniency=1)),
]


def row(setup: tuple[str, str, Trial]) -> str:
    mark, name, trial = setup
    lenders = trial.lenders(HEADS)
    shares = [trial.passes(lenders * (2 if trial.is_own else 5))]
    shares += [trial.passes(lenders[:FOR_POWER], lead) for lead in LEADS]
    return f"| {mark} | {name} | " + " ".join(f"{100 * share:.1f} |" for share in shares)


if __name__ == "__main__":
    print("| Mark | Set-up | At the mark |", *(f"+{100 * lead:.0f} |" for lead in LEADS), f"\n{'|---' * 6}|")
    with ProcessPoolExecutor(3) as pool:
        for line in pool.map(row, SETUPS):
            print(line, flush=True)
