"""What the gates' cross-checks stop, and what they cost a good system. It prints the table in docs/results.md."""

from tests.heads.nights import Night
from tests.heads.padding import Padded

NIGHTS, PROMPTS = 1000, 400
EQUAL, GOOD, FAR_BETTER = (Night(rate, PROMPTS) for rate in (0.5, 0.6, 0.7))

SETUPS = [
    ("Equal tonight; last night's file won 70% on the same prompts", Padded(EQUAL, FAR_BETTER, asks_again=True)),
    ("100 new prompts won 20%; the earlier 400 won 80%", Padded(Night(0.2, 100), Night(0.8, PROMPTS))),
    ("Equal, and each row that it wins stands three times", Padded(EQUAL, copies_of_wins=3)),
    (
        "Equal, the judge flatters it, and 200 labels are not known to be random",
        Padded(Night(0.5, PROMPTS, flattery=0.6, sample=200)),
    ),
    ("The same, but it truly wins 40%", Padded(Night(0.4, PROMPTS, flattery=0.9, sample=200))),
    ("Good: it wins 60% in two files on the same prompts", Padded(GOOD, GOOD, asks_again=True)),
    ("Good: it wins 60% in two batches", Padded(Night(0.6, 100), GOOD)),
    ("Good: it wins 60%, and rows stand one to four times by chance", Padded(GOOD, most_copies=4)),
    ("Good: it wins 60%, and 200 labels are not known to be random", Padded(Night(0.6, PROMPTS, sample=200))),
]

if __name__ == "__main__":
    print("| The candidate | Without | With |\n|---|---|---|")
    for name, setup in SETUPS:
        print(f"| {name} |", *(f"{100 * share:.1f} |" for share in setup.passes(NIGHTS)), flush=True)
