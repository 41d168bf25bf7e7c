"""A run that built midway, to fit a head that it lends, and was then interrupted."""

import pytest

from judgehouse.flows.build.steps import build
from tests.projects import pairs


def test_its_figures_are_whole_before_the_next_build(project, open_page, monkeypatch):
    def build_only_midway(session, status, message=None):
        if status != "running":
            raise KeyboardInterrupt
        build(session, status, message)

    def shown():
        app = open_page(project, "runs")
        return app.dataframe[0].value.to_dict("records"), {metric.label: metric.value for metric in app.metric}

    monkeypatch.setattr("judgehouse.flows.judge.run.build", build_only_midway)
    project.extend('[benchmarks.later]\nhead = "b"\nfiles = ["later.jsonl"]')
    project.write("later.jsonl", pairs(6, labelled=False, name="later"))
    project("add", project.write("more.jsonl", pairs(1, name="more")), "--benchmark", "b")
    project.run(code=130)

    spent = """
        select count(*), sum(prompt_tokens), sum(2 * prompt_tokens + 10 * completion_tokens) / 1e6 from calls
        where run_id = (select arg_max(run_id, started_at) from runs)
    """
    (whole,) = project.raw(spent)
    assert 0 < project.value("select calls from runs where status = 'running'") < whole[0]
    (run, *earlier), totals = shown()
    assert (run["calls"], run["prompt_tokens"], run["cost"]) == pytest.approx(whole)
    assert [own["status"] for own in (run, *earlier)] == ["interrupted", "succeeded"]
    assert (totals["Cut short or failed"], "at least" in totals["Cost"]) == ("1", False)
    assert "The store has changed" in project("sql", "select cost from runs").err

    # A run that is killed leaves no note.
    (project.root / "store" / "status.json").unlink()
    assert shown()[1]["Cost"].startswith("at least")
