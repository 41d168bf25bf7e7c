import shutil
from pathlib import Path
from unittest import mock

import pytest
from playwright.sync_api import sync_playwright
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from judgehouse.app import dashboard, sample
from tests.fake_server import FakeServer, Fault, knowing
from tests.projects import Workspace, judge, pairs

CHROMIUM = shutil.which("chromium")
LONG_JUDGE = "a-lab-a-model-70B-instruct-turbo-2025-preview"
LONG_SYSTEMS = [f"candidate-checkpoint-2025-11-{day:02}-rlhf" for day in range(1, 5)]
HEBREW = "\n\nשלום עולם!\nHello.\n\n"  # noqa: RUF001


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """The recorded sample, and 230 pairs of `support` with long names, a slice, and a run of every ending."""
    sample.unpack(root := tmp_path_factory.mktemp("varied"), is_recorded=True)
    workspace, rows = Workspace(root), pairs(230)
    for number, row in enumerate(rows):
        row |= {"system_a": "new", "system_b": LONG_SYSTEMS[number // 2 % 4] if number % 2 else "old"}
        row |= {"language": ("en", "he", "de")[number % 3], "label": row["label"] if number < 30 else None}
    rows[6] |= {"response_a": HEBREW, "context": "a needle"}
    good = [row["response_a"].count("good") > row["response_b"].count("good") for row in rows]
    verdicts = [
        {"id": row["id"], "judge": LONG_JUDGE, "protocol": "direct", "verdict": "ba"[is_a]}
        for row, is_a in zip(rows, good, strict=True)
    ]
    workspace(
        "import", workspace.write("s.jsonl", rows), workspace.write("v.jsonl", verdicts), "--benchmark", "support"
    )

    def run(most_calls, ending, code):
        with mock.patch("judgehouse.flows.judge.run.build", ending):
            workspace.run("--benchmark", "support", "--judge", "paid", "--max-calls", most_calls, code=code)

    def unbuilt(session, status, message=None):
        with session.store.open() as db:
            session.run.end(db, status, message)

    with FakeServer(usual := knowing()) as server:
        price = "price = { input = 200, output = 1000 }"
        settings = workspace.read("judgehouse.toml").replace('.jsonl"]', '.jsonl"]\njudges = ["jury"]')
        workspace.configure(
            settings, judge("paid", server, ["direct"], price), '[benchmarks.support]\njudges = ["paid"]'
        )
        run(8, unbuilt, 0)
        server.script = lambda body: Fault(400) if "Question p5\n" in body["messages"][1]["content"] else usual(body)
        run(2000, unbuilt, 1)
        workspace("build")
        for _ in range(2):
            workspace("compare", "new", "old", "--benchmark", "support", "--judge", LONG_JUDGE, "--fail-if-worse")
        workspace("check", "hasty", "--judge", "granite", "--require", "helpful=4.5", code=3)
        server.script = usual
        run(2, mock.Mock(side_effect=KeyboardInterrupt), 130)
    return workspace


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(monkeypatch):
    # It would take a second of each visit to look through all installed packages.
    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", lambda *_, **__: None)

    def open_page(project, page, **query):
        monkeypatch.setenv("JUDGEHOUSE_PROJECT", str(project.root))
        app = AppTest.from_file(Path(dashboard.__file__).with_name("router.py"), default_timeout=120)
        app.switch_page(f"views/{page}.py")
        app.query_params.update(query)
        assert not app.run().exception
        assert " Error: " not in said(app), "a query failed"
        return app

    return open_page


def column(app, table, name):
    return app.dataframe[table].value[name].tolist()


def said(app):
    return "\n".join(text.value for text in app.text)
