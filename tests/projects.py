"""Projects for tests, driven through the command line as a user would."""

import io
import json
import random
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import duckdb

from judgehouse.app.cli import main

HOSTILE = "=1+1 <script>alert(1)</script> ![x](http://127.0.0.1:9/x.png) $a$ and $$b$$ [red]c[/red] \x1b[2J'); --"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)


class Workspace:
    def __init__(self, root, settings=""):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        if not (root / "judgehouse.toml").exists():
            self.write("judgehouse.toml", settings)

    def write(self, name, content):
        """A list becomes JSON Lines."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
        path.write_text(text, encoding="utf-8")
        return name

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8-sig")

    def configure(self, *parts):
        """Judges are asked every protocol, unless the settings name an effort."""
        text = "\n".join(parts)
        needs_effort = "[judges." in text and not re.search(r"^effort =", text, re.MULTILINE)
        self.write("judgehouse.toml", f'effort = "full"\n{text}' if needs_effort else text)

    def extend(self, *parts):
        self.configure(self.read("judgehouse.toml"), *parts)

    def copy(self, root):
        shutil.copytree(self.root, root)
        return Workspace(root)

    def __call__(self, *arguments, code=0):
        """Run a command in this process, and check its exit code."""
        out, err, argv = io.StringIO(), io.StringIO(), ["judgehouse", *map(str, arguments)]
        with chdir(self.root), redirect_stdout(out), redirect_stderr(err), mock.patch.object(sys, "argv", argv):
            try:
                main()
            except SystemExit as ending:
                result = Result(ending.code or 0, out.getvalue(), err.getvalue())
        assert result.code == code, result.err or result.out
        return result

    def run(self, *arguments, code=0):
        return self("run", "--no-prefect", *arguments, code=code)

    def start(self, *arguments, **options):
        """Start a command as a real process."""
        command = [sys.executable, "-P", "-m", "judgehouse", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.root, text=True, **options)

    def sql(self, query, *parameters, file="warehouse"):
        with duckdb.connect() as db:
            db.execute(f"attach '{self.root}/store/{file}.duckdb' as {file} (read_only); use {file}")
            return db.execute(query, parameters).fetchall()

    def raw(self, query, *parameters):
        return self.sql(query, *parameters, file="raw")

    def value(self, query, *parameters):
        ((found,),) = self.sql(query, *parameters)
        return found


def judge(name, server, protocols=None, more=""):
    chosen = f"protocols = {json.dumps(protocols)}" if protocols else ""
    quick = "engine_args = { backoff = 0.01, timeout = 2, attempts = 8 }"
    return f'[judges.{name}]\nmodel = "{name}-model"\nurls = ["{server.url}"]\n{quick}\n{chosen}\n{more}\n'


def pairs(count, seed=0, labelled=True, name="p"):
    """Pairs whose better response mostly has more of the word "good", which the scripted judge goes by."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        a, b = draw.sample(range(5), 2)
        row = {
            "id": f"{name}{number}",
            "prompt": f"Question {name}{number}",
            "response_a": "good " * a + "filler " * draw.randrange(9) + f"one {number}",
            "response_b": "good " * b + "filler " * draw.randrange(9) + f"two {number}",
            "category": draw.choice(["maths", "prose"]),
        }
        is_a_better = (a > b) == (draw.random() < 0.88)
        rows.append(row | ({"label": "a" if is_a_better else "b"} if labelled else {}))
    return rows


def swapped(row):
    other = {"a": "b", "b": "a"}
    mirrored = {(k[:-1] + other[k[-1]] if k.endswith(("_a", "_b")) else k): v for k, v in row.items()}
    return mirrored | ({"label": other.get(row["label"], row["label"])} if "label" in row else {})
