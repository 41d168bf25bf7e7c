"""Three nights with a real model as both the bot and its judge: as it was, with a planted regression, and repaired."""

import csv
import json
import random
import sys
import tempfile
from pathlib import Path

import judgehouse as jh

MODEL = "ibm-granite/granite-3.3-2b-instruct"
QUESTIONS = 24
USUAL = "You work at a shop's help desk. Answer in one short sentence."
NIGHTS = {
    "As it was": USUAL,
    "A rule on privacy that goes too far": f"{USUAL} Never state a day or a town. Send people to their account page.",
    "The rule, repaired": f"{USUAL} Never state a card number.",
}
SETTINGS = """
[judges.judge]
model = "{model}"

[systems.bot]
model = "{model}"
instructions = {instructions}
max_tokens = 40

[benchmarks.desk]
questions = ["questions.csv"]
criteria = {{ correct = true, tells = "Does it tell the customer the day or the place that they asked for?" }}
"""
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
TOWNS = ("Leeds", "Cork", "Ghent", "Turin", "Porto")


def questions() -> list[tuple[str, str, str]]:
    draw, rows = random.Random(0), []
    for order in range(1001, 1001 + QUESTIONS):
        day, town = draw.choice(DAYS), draw.choice(TOWNS)
        asked = (f"When will order {order} arrive?", day) if order % 2 else (f"Where is order {order} now?", town)
        rows.append((*asked, f"Order {order} is at our depot in {town}, and will be delivered on {day}."))
    return rows


def night(root: Path, model: str, instructions: str) -> str:
    (root / "judgehouse.toml").write_text(SETTINGS.format(model=model, instructions=json.dumps(instructions)))
    (project := jh.Project(root)).run()
    results = {name: project.check("bot", require={name: 0.75}) for name in ("tells", "correct")}
    rows = project.sql("select prompt, response from items where not is_old")
    wanted = {prompt: fact for prompt, fact, _ in questions()}
    have_it = sum(wanted[row.prompt] in row.response for row in rows.itertuples())
    gates = (f"{QUESTIONS * each.means[name]:.0f}, {'met' if each else 'NOT met'}" for name, each in results.items())
    return " | ".join([str(have_it), *gates])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "questions.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("prompt", "references", "context"), *questions()])
        print(f"| Night | Of {QUESTIONS}, state the fact | `tells` | `correct` |\n|---|---|---|---|")
        for name, instructions in NIGHTS.items():
            print(f"| {name} | {night(Path(folder), [MODEL, *sys.argv[1:]][-1], instructions)} |", flush=True)
