"""What an empty page says to do is done, and the page fills. Before any label, no word of the methods is met."""

import re
import shlex

import pytest

from tests.app.conftest import said
from tests.manual import shop
from tests.manual.reader import URL
from tests.projects import pairs

PAGES = ("overview", "compare", "systems", "judges", "items", "runs")
JARGON = re.compile(r"(?i)\b(heads?|experts?|protocols?|surely)\b")


def follow(project, app, server, step=0):
    """Do as one of a page's steps says, with a real judge where it has a blank for one."""
    steps, settings = [], []
    for code in app.code:
        if code.language == "toml":
            settings.append(code.value)
        elif code.language == "bash" and code.value.startswith("judgehouse"):
            steps, settings = [*steps, (settings, code.value.splitlines())], []
    settings, commands = steps[step]
    project.write("judgehouse.toml", "\n".join([project.read("judgehouse.toml"), *settings]).replace(URL, server.url))
    printed = []
    for _, *arguments in map(shlex.split, commands):
        printed += project(*arguments, *["--no-prefect"] * (arguments == ["run"]))[1:]
        if arguments[0] == "sheet":
            project.write("to_label.csv", re.sub(r",,(draw-)", r"a,,\1", project.read("to_label.csv")))
    assert not (project.root / ".judgehouse").exists()
    return "\n".join(printed)


def all_words(app):
    parts = (app.text, app.markdown, app.caption, app.subheader, app.info, app.warning)
    headers = [table.proto.columns for table in app.dataframe]
    labels = re.findall(r'"label": "([^"]*)"', " ".join(headers))
    return "\n".join([*(each.value for part in parts for each in part), *(box.label for box in app.selectbox), *labels])


@pytest.fixture
def files(workspace):
    for system, weights, seed in (("new", (1, 2, 7), 1), ("old", (2, 4, 4), 2)):
        workspace.write(f"{system}.csv", shop.as_csv(shop.outputs(30, weights, seed), ["prompt", "response"]))
    return workspace


def test_from_an_empty_project_to_both_answers_in_plain_words(open_page, files, server):
    printed = follow(files, open_page(files, "overview"), server)
    app = open_page(files, "overview")
    assert "new wins" in said(app)
    printed += follow(files, app, server)
    assert "relevant" in said(open_page(files, "overview"))
    for command in (
        "compare new old --benchmark release --details",
        "check --benchmark quality --details",
        "plan",
        "audit",
    ):
        printed += "\n".join(files(*command.split())[1:])
    printed += "".join(files(command, "--help").out for command in ("compare", "check", "run")) + files("--help").out
    files("report")
    printed += re.sub(r"(?s)<style.*</style>|<[^>]*>", " ", files.read("report.html"))
    for benchmark in ("release", "quality"):
        printed += "\n".join(all_words(open_page(files, page, benchmark=benchmark)) for page in PAGES)
    assert "\n".join(filter(JARGON.search, printed.splitlines())) == ""


def test_pairs_that_name_no_system_get_a_judge_a_comparison_and_labels(open_page, workspace, server):
    workspace("add", workspace.write("p.jsonl", pairs(30, labelled=False)), "--benchmark", "my pairs")
    workspace("build")
    assert open_page(workspace, "head").info[0].value == "No judge is set up yet."
    follow(workspace, open_page(workspace, "compare"), server)
    assert "a against b on my pairs" in said(open_page(workspace, "compare"))
    follow(workspace, open_page(workspace, "leaderboards"), server)
    assert set(open_page(workspace, "leaderboards").dataframe[0].value["n"]) == {30}


def test_with_labels_and_no_judge_systems_are_ranked_by_the_labels(open_page, workspace):
    rows = [row | {"system_a": "new", "system_b": "old"} for row in pairs(30)]
    workspace("add", workspace.write("p.jsonl", rows), "--benchmark", "b")
    workspace("build")
    app = open_page(workspace, "systems")
    rates = app.dataframe[0].value.set_index("system")["win_rate"]
    assert app.selectbox("judge").value == "labels"
    assert rates["new"] == pytest.approx(100 * sum(row["label"] == "a" for row in rows) / 30)
