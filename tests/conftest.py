import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings

from tests import public_data
from tests.computed import COMPUTED, project_with
from tests.fake_server import FakeServer, knowing
from tests.projects import HOSTILE, Workspace, judge, pairs
from tests.rubric_rows import CRITERIA, annotated, responses

STUDY = Path(__file__).parents[1] / "benchmarks" / "study" / "judgments.csv"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# No test may reach a Prefect server or a project of the developer's own.
for name in ("PREFECT_API_URL", "JUDGEHOUSE_PROJECT"):
    os.environ.pop(name, None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that share a built project go to one worker, so that it is built once."""
    for item in items if config.pluginmanager.hasplugin("xdist") else ():
        shared = [name for name in ("varied", "public", "graded") if name in item.fixturenames]
        item.add_marker(pytest.mark.xdist_group(shared[0] if shared else item.module.__name__))


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """The very last lines say what was not checked."""
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in terminal.stats.get("skipped", []))
        for reason, count in reasons.items():
            terminal.write_line(f"NOT CHECKED, {count} tests: {reason}", yellow=True, bold=True)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "project")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The working directory, with no project in it."""
    workspace = Workspace(tmp_path)
    (tmp_path / "judgehouse.toml").unlink()
    monkeypatch.chdir(tmp_path)
    return workspace


@pytest.fixture
def no_builds(monkeypatch):
    """For tests of what is asked and stored: a run ends where its build would start, which saves seconds."""

    def end(session, status, message=None):
        with session.store.open() as db:
            session.run.begin(db)
            session.run.end(db, status, message)

    monkeypatch.setattr("judgehouse.flows.judge.run.build", end)


@pytest.fixture
def server():
    with FakeServer(knowing()) as started:
        yield started


@pytest.fixture(scope="session")
def lasting_server():
    with FakeServer(knowing()) as started:
        yield started


@pytest.fixture(scope="session")
def judged(tmp_path_factory, lasting_server):
    """80 labelled pairs under every protocol, some of them failing. Copy it before you change it."""
    workspace = Workspace(tmp_path_factory.mktemp("judged"))
    workspace.configure(
        judge("j", lasting_server, more="price = { input = 2, output = 10 }"),
        '[benchmarks.b]\nfiles = ["pairs.jsonl"]\nguidelines = "guidelines.md"',
    )
    workspace.write("guidelines.md", "More good is better.")
    rows = [row | {"system_a": "new", "system_b": "old"} for row in pairs(80)]
    rows[1]["response_b"] = rows[1]["response_a"]
    rows[2]["prompt"] += " TOO LONG"
    rows[3]["response_a"] += " MUMBLE"
    rows[4]["label"] = "tie"
    rows[5] |= {"response_a": HOSTILE, "response_b": "good", "label": "a"}
    workspace.write("pairs.jsonl", rows)
    workspace.run()
    return workspace


@pytest.fixture(scope="session")
def graded(tmp_path_factory, lasting_server):
    """Three systems on 40 prompts, with two criteria, three annotators and a panel. Copy it before you change it."""
    workspace = Workspace(tmp_path_factory.mktemp("graded"))
    workspace.configure(
        judge("j", lasting_server, ["rate"], "price = { input = 2, output = 10 }"),
        judge("k", lasting_server, ["rate"]),
        '[panels.both]\nmembers = ["j", "k"]',
        f"[benchmarks.r.criteria]\n{CRITERIA}",
    )
    rows = responses(40, labelled=False)
    files = workspace.write("responses.jsonl", rows), workspace.write("labels.jsonl", annotated(rows))
    workspace("add", *files, "--benchmark", "r")
    workspace.run()
    return workspace


@pytest.fixture
def project(judged, tmp_path):
    return judged.copy(tmp_path / "moved")


@pytest.fixture(scope="session")
def public(tmp_path_factory):
    """All the public data, imported and built."""
    if not public_data.ROOT.is_dir():
        pytest.skip("the public data sets are absent: set JUDGEHOUSE_PUBLIC_DATA to their folder")
    workspace = Workspace(tmp_path_factory.mktemp("public"), public_data.PANELS)
    for name in ("llmbar", "judgebench", "alpaca-eval", "arena-hard", "vicuna80", "nq301"):
        workspace("import", public_data.ROOT / name, "--benchmark", name)
    for name in ("evouna-nq", "hh-rlhf"):
        workspace("add", public_data.ROOT / name, "--benchmark", name)
    for name, subsets in (("adversarial", "Adversarial/*"), ("natural", "Natural")):
        workspace("import", f"{public_data.ROOT}/llmbar/{subsets}/evaluators/ChatGPT", "--benchmark", name)
    workspace.extend('[benchmarks.natural]\nhead = "adversarial"')
    workspace("import", public_data.ROOT / "llmbar/Natural/dataset.json", STUDY, "--benchmark", "study")
    workspace("build")
    return workspace


@pytest.fixture(scope="session")
def alone(tmp_path_factory):
    """Computed criteria, and no judge."""
    return project_with(tmp_path_factory.mktemp("alone"), COMPUTED)


@pytest.fixture(scope="session")
def mixed(tmp_path_factory, lasting_server):
    """The same, beside a judged one."""
    judged = judge("j", lasting_server, ["rate"]), f'{COMPUTED}polite = "Is it polite?"'
    return project_with(tmp_path_factory.mktemp("mixed"), *judged)


@pytest.fixture(params=["alone", "mixed"])
def either(request):
    return request.getfixturevalue(request.param)
