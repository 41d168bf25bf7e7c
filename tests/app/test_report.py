"""`report`, read as text, and once in a browser."""

import os
import re
import shutil
from datetime import datetime
from html import unescape

import pytest
from playwright.sync_api import sync_playwright

import judgehouse as jh
from judgehouse.app.report import as_html, drawing
from judgehouse.flows.messages.report import Chart, ChartPoint, Dossier, ReportCase, ReportSection
from judgehouse.ingest.store.writer import hold_store
from tests.projects import HOSTILE

CHROMIUM = shutil.which("chromium")


def words(file):
    body = file.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", " ", body)).split())


def test_it_has_the_answer_the_slices_the_trend_the_losses_and_the_record(project):
    library = jh.Project(project.root)
    library.compare("old", "new")
    result = library.compare("new", "old", require_better=True, by="category")
    library.compare("new", "old")
    project("report", "-o", "r.html")
    said = words(project.root / "r.html")
    assert said.index("Gate (better): NOT met.") < said.index("Can the judge be trusted?")
    figures = f"{result.win_rate:.1%} {result.row['ci_low']:.1%} to {result.row['ci_high']:.1%} {result.row['n']}"
    # The earlier comparison was asked the other way round, and is mirrored in the trend. The later had no gate.
    assert said.count(figures) == 4
    assert all(f"{own.win_rate:.1%} {own.ci_low:.1%} to" in said for own in result.slices.itertuples())
    loss = result.worst.iloc[0]
    assert f"prompt {loss.prompt} new {loss.response} old {loss.other_response}" in said
    accuracy = project.value("select accuracy from leaderboard where method = 'baer' and split = 'all'")
    assert f"j has an accuracy of {accuracy:.1%}" in said
    assert project.value("select count(*) from comparisons") == 3


def test_it_needs_no_hold_on_the_store_and_can_quote_nothing(judged, tmp_path):
    with hold_store(judged.root / "store", "run"):
        said = words(jh.Project(judged.root).report("old", "new", output=tmp_path / "r.html", worst=0))
    assert "old against new on b" in said
    assert not any(text in said for text in ("Question p", "filler"))


def test_on_a_rubric_it_checks_by_each_criterion_and_recommends(graded, tmp_path):
    library = jh.Project(graded.root)
    said = words(library.report("strong", output=tmp_path / "r.html", judge="j"))
    means = library.preview("strong", judge="j").means
    assert f"Is it polite? {means['polite']:.1%} pass" in said
    assert f"The mean is {means['clear']:.2f}, on a scale from 1 to 5" in said
    assert library.recommendation().answer in said


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["-o", "r.pdf"], "one of .html"),
        (["-o", "absent/r.html"], "does not exist"),
        (["new", "olde"], "Did you mean 'old'"),
        (["new", "new"], "two different"),
        (["--by", "team"], "Unknown column 'team'"),
        (["--judge", "k"], "Unknown judge"),
    ],
)
def test_a_slip_gets_its_fix_and_writes_nothing(judged, arguments, error):
    assert error in judged("report", *arguments, code=2).err
    assert not list(judged.root.glob("*.html"))


def test_a_trend_closes_in_on_its_figures_and_its_mark():
    chart = Chart("", [ChartPoint("", 0.7, 0.65, 0.75, 9)], mark=(0.5, ""), is_trend=True)
    assert drawing.ends(chart) == pytest.approx((0.4, 0.8))
    assert drawing.place(chart, 0.7) == 75


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="install chromium to run these")
def test_in_a_browser_text_stays_text_and_nothing_is_fetched(tmp_path):
    text = f"\n</div></title></svg><img src=x.png>{HOSTILE}{'w' * 500}\n"
    points = [ChartPoint(text, 0.75, 0.5, 1.0, 9, text), ChartPoint(text, None, None, None, 0)]
    charts = [Chart(text, points, None, (0.5, text), text, is_trend) for is_trend in (False, True)]
    section = ReportSection(
        text, text, [text], "bad", [text], [text], charts, text, [ReportCase(text, [(text, text)] * 3)], text
    )
    (file := tmp_path / "r.html").write_text(as_html(Dossier(datetime.now(), "1", [text], [section], [])), "utf-8")
    asked = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(viewport={"width": 1366, "height": 768})
        page.on("request", lambda request: asked.append(request.url))
        page.goto(file.as_uri())
        assert page.locator(".text").all_text_contents() == [text.replace("\x1b", "␛")] * 3
        assert page.locator("script, img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 1366
        axis, dot = (page.locator(f"td.axis {part}").first.bounding_box() for part in ("svg", "circle"))
        assert (dot["x"] + dot["width"] / 2 - axis["x"]) / axis["width"] == pytest.approx(0.75, abs=0.01)
    assert asked == [file.as_uri()]
