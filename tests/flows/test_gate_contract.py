"""Every gate, on every kind of item, is held to one contract. The verdicts are imported, so their truth is plain."""

import json
from itertools import pairwise

import pytest

import judgehouse as jh
from tests.projects import Workspace

pytestmark = pytest.mark.slow

GATES = {
    "pairs": ["compare --require-better", "compare --require-no-worse 0.05", "compare --fail-if-worse"],
    "answers": ["compare --require-better", "compare --fail-if-worse"],
    "criteria": ["compare --require-better", "compare --fail-if-worse", "check --require ok=0.5"],
}
EVERY_GATE = [(kind, gate) for kind, gates in GATES.items() for gate in gates]
WIN, LOSS, UNJUDGED = True, False, None

# What each of three judges says of the candidate on each prompt. The third is left out where it has judged nothing.
CASES = {
    "sound": [(WIN,) * 3] * 40,
    "bad": [(LOSS,) * 3] * 40,
    "stale": [(WIN,) * 3] * 40,
    "nine": [(WIN,) * 3] * 9,
    "ten": [(WIN,) * 3] * 10,
    "gaps": [(WIN,) * 3] * 15 + [(UNJUDGED,) * 3] * 25,
    "agreed": [(WIN, WIN)] * 40,
    "split": [(WIN, WIN)] * 15 + [(WIN, LOSS)] * 25,
    "erred": [(WIN, WIN, UNJUDGED)] * 40,
    "sliced": [(LOSS,) * 3] * 20 + [(WIN,) * 3] * 100,
    "shorter": [(WIN,) * 3] * 60 + [(LOSS,) * 3] * 10 + [(WIN,) * 3],
    "again": [(WIN,) * 3] * 120
    + [(WIN,) * 3, (LOSS,) * 3, (LOSS,) * 3, (LOSS,) * 3] * 10
    + [(WIN,) * 3, (LOSS,) * 3] * 5,
    "batches": [(WIN,) * 3] * 60 + [(WIN,) * 3, (LOSS,) * 3] * 6,
    "repeats": [(LOSS,) * 3] * 30 + [(WIN,) * 3] * 200,
    "spaces": [(WIN,) * 3] * 30,
}
# The prompt of each row, where that is not one of its own.
PROMPTS = {
    "again": lambda n: f"Q{n % 40 if n < 160 else n}",
    "repeats": lambda n: f"Q{n if n < 30 else 30 + n % 10}",
    "spaces": lambda n: f"Q{n % 3}" + " " * (n // 3),
}
# The rows at which another file starts, which is added after the one before it.
LATER_FILES = {"shorter": [60, 70], "again": [120, 160], "batches": [60]}


def rows_of(kind, case):
    """Return the items and the verdicts. The other system is right wherever the candidate is not."""
    items, verdicts = [], []
    for n, said in enumerate(CASES[case]):
        about = {"prompt": PROMPTS.get(case, "Q{}".format)(n), "team": "first" if n < 20 else "rest"}
        if kind == "pairs":
            sides = {"response_a": "x", "response_b": "y", "system_a": "new", "system_b": "old"}
            items.append(about | sides | {"id": f"new{n}"})
        else:
            more = {"references": ["z"]} if kind == "answers" else {}
            items += [about | more | {"id": f"{own}{n}", "response": own, "system": own} for own in ("new", "old")]
        for judge, wins in zip("jkl", said, strict=False):
            for system in ("new",) if kind == "pairs" else ("new", "old"):
                words = "ba" if kind == "pairs" else ("false", "true")
                own = {"status": "error"} if wins is None else {"verdict": words[wins == (system == "new")]}
                verdicts.append({"id": f"{system}{n}", "judge": judge, "protocol": "p", "verdict": None} | own)
    return items, verdicts


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("contract"))
    graded = (f'[benchmarks.criteria-{case}.criteria]\nok = "Is it fine?"' for case in CASES)
    project.configure('[judges.j]\n[judges.k]\n[judges.l]\n[panels.all]\nmembers = ["j", "k", "l"]', *graded)
    library = jh.Project(project.root)
    for kind in GATES:
        for case in CASES:
            items, verdicts = rows_of(kind, case)
            starts = [row * len(items) // len(CASES[case]) for row in (0, *LATER_FILES.get(case, ()))]
            for start, end in pairwise([*starts, None]):
                file = project.write(f"{kind}-{case}{start or ''}.jsonl", items[start:end])
                library.add(project.root / file, benchmark=f"{kind}-{case}")
            library.import_verdicts(verdicts, benchmark=f"{kind}-{case}")
        # The file is written again, with another system in the candidate's place.
        later = json.loads(json.dumps(rows_of(kind, "stale")[0]).replace('"new', '"third'))
        library.add(project.root / project.write(f"{kind}-stale.jsonl", later), benchmark=f"{kind}-stale")
    project("build")
    return project


def ask(project, kind, gate, case, *flags, code):
    command, *own = gate.split()
    systems = ("new", "old") if command == "compare" else ("new",)
    words = command, *systems, "--benchmark", f"{kind}-{case}", "--judge", "all", *own, *flags, "--format", "json"
    row = json.loads(project(*words, code=code).out)[0]
    assert row["passed"] == (code == 0)
    return row


@pytest.mark.parametrize(("kind", "gate"), EVERY_GATE)
def test_the_contract(project, kind, gate):
    def met(case, *flags):
        return ask(project, kind, gate, case, *flags, code=0)

    def not_met(case, *flags):
        return ask(project, kind, gate, case, *flags, code=3)

    assert met("sound")["coverage"] == 1
    assert "significantly" in not_met("bad")["reason"]

    assert "no longer hold any response by new" in not_met("stale", "--min-coverage", "0.01")["reason"]

    met("ten")
    assert not_met("nine")["reason"] == "Only 9 prompts have a verdict, and it takes 10."

    assert not_met("gaps")["missing"] == 25
    met("gaps", "--min-coverage", "0.3")
    assert "the gate needs 50%" in not_met("gaps", "--min-coverage", "0.5")["reason"]

    # An absent member matters only where it could change the verdict.
    assert met("agreed", "--min-coverage", "0.95")["coverage"] == met("erred")["coverage"] == 1
    row = not_met("split")
    assert (row["missing"], "l lacks" in row["reason"]) == (25, True)

    assert not_met("spaces")["reason"] == "Only 3 prompts have a verdict, and it takes 10."
    assert "with each of the 40 counted once, it is 25.0%" in not_met("repeats")["reason"]

    # Earlier files carry no gate that the latest fails, even after one row is corrected.
    assert "give 9.1% (95% interval 1.6% to 37.7%) on 11 prompts" in not_met("shorter")["reason"]
    assert "by the latest to each of 50 prompts, it is 30.0%" in not_met("again")["reason"]
    met("batches")

    met("sliced")
    assert "where team is first" in not_met("sliced", "--by", "team")["reason"]
