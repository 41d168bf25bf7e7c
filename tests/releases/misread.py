"""Files that a release read wrongly, and the store that it made of them.

`python -m tests.releases.misread COMMIT COMMAND...` saves that store, where the command starts that release.
"""

import csv
import gzip
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.fake_server import FakeServer, knowing
from tests.projects import Workspace

ROWS = 12
CALLS = [{"id": "k", "function": {"name": "look", "arguments": "{}"}}]
TRACE = [
    {"role": "assistant", "content": "Wait.", "tool_calls": CALLS},
    {"role": "tool", "tool_call_id": "k", "content": "found"},
    {"role": "assistant", "content": "good"},
]


def _each(row):
    return [row(n) for n in range(ROWS)]


def _csv(rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _parts(role, text, thought=None):
    parts = [{"type": "reasoning", "content": thought}] if thought else []
    return json.dumps([{"role": role, "parts": [*parts, {"type": "text", "content": text}]}])


def _trace(n):
    return {"prompt": f"Q{n}", "response_a": TRACE, "response_b": f"<think>Hm {n}</think>bad", "label": "a"}


def _spoken(n, word):
    return {"prompt": _parts("user", f"Is café {n} open?"), "response": _parts("assistant", f"{word} {n}", "Guess.")}


def _span(n):
    span = {"id": f"s{n}", "projectId": "p", "traceName": "chat", "input": f"Where is van {n}?"}
    return span | {"type": "RETRIEVER" if n % 3 == 0 else "GENERATION", "output": f"good {n}"}


_ASKED = [{"role": "user", "content": "Q"}, TRACE[0], {"role": "user", "content": "And?"}]
_PICTURE = [{"role": "user", "content": "This?", "images": ["AA"]}]
_GRADED = 'criteria = ["relevant"]'

# Each benchmark, with its files and its further settings. Those whose names end in `asked` come from `generate`.
BENCHMARKS = {
    "d24c213": {
        "traces": ({"traces.jsonl": _each(_trace)}, "replace = true"),
        "named": ({"named.jsonl": _each(lambda n: _trace(n) | {"id": f"t{n}", "prompt": f"R{n}"})}, ""),
        "agents": (
            {
                "agents.jsonl": [
                    {"prompt": f"S{n}", "response": response, "system": system, "tools": [{"name": "look"}]}
                    for n in range(ROWS)
                    for system, response in (("new", TRACE[:1]), ("old", f"<think>Hm {n}</think>bad"))
                ]
            },
            "",
        ),
        "pictures": ({"pictures.jsonl": [_trace(0) | {"prompt": _PICTURE}]}, ""),
        "asked": (
            {
                "chat.jsonl": [{"prompt": _ASKED, "references": ["x"], "tools": [{"name": "look"}]}],
                "ragas.jsonl": [{"question": "Why?", "contexts": '["one", "two"]', "ground_truth": "x"}],
            },
            "",
        ),
    },
    "cdcae48": {
        "parts": ({"parts.csv": _csv(_each(lambda n: _spoken(n, "good")))}, _GRADED),
        "passages": (
            {
                "passages.jsonl": _each(
                    lambda n: {"id": n, "prompt": f"Q{n}", "retrieved_passages": [f"Van {n}."], "response": "good"}
                )
            },
            f"{_GRADED}\nreplace = true",
        ),
        "documents": (
            {"documents.jsonl": _each(lambda n: {"prompt": "Sum.", "passages": f"Pot {n}.", "response": f"good {n}"})},
            _GRADED,
        ),
        "bars": (
            {"bars.csv": _csv(_each(lambda n: {"input": f"Q{n}", "actual_output": "good", "context": f"| a | {n} |"}))},
            _GRADED,
        ),
        "quoted": (
            {
                "quoted.csv": _csv(
                    _each(lambda n: {"prompt": f"Q{n}", "response": "good", "references": "[\"split(' ')\"]"})
                )
            },
            "",
        ),
        "systems": (
            {"new.csv": _csv(_each(lambda n: _spoken(n, "good"))), "old.csv": _csv(_each(lambda n: _spoken(n, "bad")))},
            'replace = true\nsystems = { new = "new.csv", old = "old.csv" }',
        ),
        "spans": ({"spans.jsonl": _each(_span)}, _GRADED),
        "errors": (
            {
                "errors.jsonl": [
                    {"prompt": f"E{n}", "system": system, "response": response}
                    for n in range(4 * ROWS)
                    for system, response in (("new", "good new"), ("old", "$ERROR$" if n % 2 else "good old"))
                ]
            },
            "",
        ),
        "repeats": (
            {"repeats.jsonl": [{"prompt": f"P{n // 5}", "response": "bad" if n % 5 else "good"} for n in range(60)]},
            _GRADED,
        ),
        "reviews": (
            {"reviews.jsonl": _each(lambda n: {"prompt": "Sum up.", "context": f"Review {n}.", "response": "good"})},
            _GRADED,
        ),
        "asked": ({"asked.jsonl": [{"prompt": "Why?", "retrieved_passages": "Rain.", "references": ["x"]}]}, ""),
    },
}


def script(body):
    return "Done." if body["model"] == "s-model" else knowing()(body)


def set_up(workspace, commit, url, names=None):
    """Write the files, and the settings of these benchmarks."""
    protocols = ["direct", "grade"] + ["rate"] * (commit != "d24c213")
    settings = [f'[judges.j]\nmodel = "j-model"\nurls = ["{url}"]\nprotocols = {json.dumps(protocols)}']
    settings.append(f'[systems.s]\nmodel = "s-model"\nurls = ["{url}"]')
    for name, (files, more) in BENCHMARKS[commit].items():
        written = [workspace.write(*file) for file in files.items()]
        is_named = name != "asked" and "systems" not in more and name in (names or [name])
        settings.append(f"[benchmarks.{name}]\n{f'files = {json.dumps(written)}' if is_named else ''}\n{more}")
    workspace.write("judgehouse.toml", "\n".join(settings))


def record(commit, command):
    with tempfile.TemporaryDirectory() as scratch, FakeServer(script) as server:
        set_up(project := Workspace(Path(scratch)), commit, server.url)

        def judgehouse(*words):
            subprocess.run([*command, *words], cwd=scratch, check=True)

        judgehouse("generate", *BENCHMARKS[commit]["asked"][0], "--benchmark", "asked")
        judgehouse("run", "--no-prefect")
        query = "select item_id, kind from items where benchmark = ? order by position"
        for name in BENCHMARKS[commit].keys() - {"asked", "errors", "repeats"}:
            words = {"pairs": ("label", "a", "b"), "answers": ("label", "yes", "no"), "responses": ("relevant", 1, 0)}
            items = enumerate(project.raw(query, name))
            votes = [{"id": own, words[kind][0]: words[kind][1 + n % 2]} for n, (own, kind) in items]
            judgehouse("add", project.write("votes.jsonl", votes), "--benchmark", name)
        judgehouse("run", "--no-prefect")
        stored = (project.root / "store" / "raw.duckdb").read_bytes()
        assert scratch.encode() not in stored
        (Path(__file__).with_name(commit) / "misread.duckdb.gz").write_bytes(gzip.compress(stored, mtime=0))


if __name__ == "__main__":
    record(sys.argv[1], sys.argv[2:])
