"""How often several candidates fool a gate or the standings. It prints the table in docs/results.md."""

from judgehouse.heads.gates.win_rates import Gates
from tests.heads.variants import any_meets, ranked

NIGHTS = 2000
BETTER, ALARM = Gates(require_better=True), Gates(fail_if_worse=True)
COUNTS = (1, 3, 10)


def shares(count: int) -> dict[str, float]:
    equal, one_better = [0.5] * count, [0.65, *[0.5] * (count - 1)]
    return {
        "All are equal, and `--require-better` is met": any_meets(BETTER, equal, NIGHTS)[0],
        "The same, were there no correction": any_meets(BETTER, equal, NIGHTS, is_corrected=False)[0],
        "All are equal, and `--fail-if-worse` is not met": any_meets(ALARM, equal, NIGHTS)[1],
        "All are equal, and some system is called behind": (ranked(equal, NIGHTS) == "behind").any(axis=1).mean(),
        "One truly wins 65%, and `--require-better` is met": any_meets(BETTER, one_better, NIGHTS // 5)[0],
        "That one is named the best": (ranked(one_better, NIGHTS // 5)[:, 0] == "best").mean(),
    }


if __name__ == "__main__":
    columns = [shares(count) for count in COUNTS]
    print("| Candidates |", *(f"{count} |" for count in COUNTS), f"\n{'|---' * (1 + len(COUNTS))}|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{100 * column[name]:.1f} |" for column in columns))
