"""From a file to a leaderboard, and the rules that always hold."""

import json

import pytest

from tests.fake_server import FakeServer, Fault, knowing
from tests.processes import free_port
from tests.projects import judge, pairs, swapped

pytestmark = pytest.mark.slow

PAIR_PROTOCOLS = {
    "direct",
    "relabelled",
    "rules",
    "inverse",
    "graded",
    "reasoning",
    "self_consistency",
    "criteria",
    "pointwise",
    "verify",
    "claims",
}
PREDICTIONS = "select item_id, kind, method, split, head_id, score, probability from predictions order by all"


def rows_of(project):
    return [json.loads(line) for line in project.read("pairs.jsonl").splitlines()]


def test_every_method_is_scored_on_the_same_items(judged):
    board = {row["method"]: row for row in judged("leaderboard", "--format", "json").rows}
    assert set(board) == PAIR_PROTOCOLS | {
        *("longer", "shorter", "one_order", "best_protocol", "pride", "calibraeval", "vote", "mean"),
        *("stack", "route", "reference", "orbit", "blend", "baer", "baer_paper", "oracle"),
    }
    assert {row["n"] for row in board.values()} == {79}
    for method in (*PAIR_PROTOCOLS, "baer", "calibraeval"):
        assert board[method]["accuracy"] > 0.75, method
    assert (board["direct"]["missing"], board["direct"]["tied"]) == (1, 1)


def test_a_failure_is_a_status_and_one_failed_order_halves_the_other(judged):
    query = "select shown, status, score from judgments where protocol = 'direct' and item_id = ? order by shown"
    assert judged.sql(query, "p2") == [("ab", "too_long", None), ("ba", "too_long", None)]
    failed, (_, _, score) = judged.sql(query, "p3")
    assert failed == ("ab", "cut_off", None)
    evidence = "select preference, instability from evidence where protocol = 'direct' and item_id = 'p3'"
    assert judged.sql(evidence) == [(score / 2, None)]


def test_identical_responses_score_zero_by_every_method(judged):
    assert judged.sql("select distinct score, probability from predictions where item_id = 'p1'") == [(0, 0.5)]
    assert judged.sql("select distinct status, read_from from judgments where item_id = 'p1'") == [("ok", "identical")]
    assert "the judge was not asked" in judged("explain", "p1").out


def test_the_warehouse_has_the_exact_messages_that_were_sent(judged, lasting_server):
    sent = {json.dumps(body["messages"]) for body in lasting_server.requests}
    stored = judged.sql(
        "select list({'role': role, 'content': content} order by position) from call_messages group by call_id"
    )
    assert len(stored) == judged.value("select count(*) from calls")
    assert {json.dumps(messages) for (messages,) in stored} <= sent
    assert all("More good is better." in messages[1]["content"] for (messages,) in stored)


def test_cost_counts_each_call_once(judged):
    billed = "2 * (prompt_tokens + lost_prompt_tokens) + 10 * (completion_tokens + lost_completion_tokens)"
    paid = f"select count(*), sum({billed}) / 1e6 from calls where error is null"
    assert judged.sql("select calls, cost from costs where method = 'total'")[0] == pytest.approx(judged.sql(paid)[0])
    calls = dict(judged.sql("select method, calls from costs where kind in ('protocol', 'baseline')"))
    # One pair is too long, and another has identical responses, which take no call.
    assert (calls["direct"], calls["one_order"]) == (2 * 78, 78)


def test_a_second_run_of_a_moved_project_neither_calls_nor_builds(project, lasting_server):
    before = len(lasting_server.requests), (project.root / "store" / "warehouse.duckdb").stat().st_mtime_ns
    assert "were up to date" in project.run().err
    assert (len(lasting_server.requests), (project.root / "store" / "warehouse.duckdb").stat().st_mtime_ns) == before


def test_a_swapped_file_makes_no_call_and_negates_every_score(project, judged):
    project.write("pairs.jsonl", [swapped(row) for row in reversed(rows_of(project))])
    assert "Made 0 model calls" in project.run().err
    mirrored = PREDICTIONS.replace("score, probability", "0 - score, round(1 - probability, 9)")
    assert project.sql(mirrored) == judged.sql(PREDICTIONS.replace("probability", "round(probability, 9)"))
    evidence = "select item_id, protocol, round({} * preference, 9), round(instability, 9) from evidence order by all"
    assert project.sql(evidence.format(-1)) == judged.sql(evidence.format(1))


def test_changing_every_test_label_changes_no_prediction(workspace, judged):
    """In a new store, so that no frozen head is there to be reused."""
    is_test = {item_id for (item_id,) in judged.sql("select item_id from items where split = 'test'")}
    changed = [
        row | {"label": {"a": "b", "b": "tie", "tie": None}[row["label"]]} if row["id"] in is_test else row
        for row in rows_of(judged)
    ]
    for name in ("judgehouse.toml", "guidelines.md"):
        workspace.write(name, judged.read(name))
    workspace.write("pairs.jsonl", changed)
    workspace.run()
    rounded = PREDICTIONS.replace("score, probability", "round(score, 9), round(probability, 9)")
    assert len(is_test) > 5
    assert workspace.sql(rounded) == judged.sql(rounded)


def test_a_renamed_benchmark_reuses_its_calls_and_an_edit_costs_only_its_own(project):
    project("benchmarks", "--remove", "b")
    project.configure(project.read("judgehouse.toml").replace("benchmarks.b", "benchmarks.renamed"))
    rows = rows_of(project)
    project.write("pairs.jsonl", [rows[0] | {"response_a": "Rewritten"}, *rows[1:]])
    project.run()
    new = (
        "select distinct item_id from judgments join judgment_calls using (judgment_id) join calls using (call_id) "
        "where run_id = (select max(run_id) from runs)"
    )
    assert project.sql(new) == [("p0",)]
    assert project.sql("select distinct benchmark from leaderboard") == [("renamed",)]


def test_changed_guidelines_outdate_judgments_which_stay_stored(project):
    stored = project.value("select count(*) from calls")
    project.write("guidelines.md", "Less is more.")
    (plan,) = project("plan", "--format", "json").rows
    assert (plan["stored"], plan["outdated"]) == (0, stored)
    assert "no longer count" in project("build").err
    assert (project.value("select count(*) from judgments"), project.value("select count(*) from calls")) == (0, stored)


def test_a_new_parser_reads_stored_replies_again(project, judged):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("judgehouse.ingest.store.readings.PARSER", "newer")
        project("build")
    assert project.raw("select distinct parser from readings") == [("newer",)]
    query = "select judgment_id, status, score from judgments order by all"
    assert project.sql(query) == judged.sql(query)


def test_a_server_that_is_down_gives_one_message_and_leaves_the_store_as_it_was(workspace):
    workspace.configure(f'[judges.j]\nmodel = "m"\nurls = ["http://127.0.0.1:{free_port()}/v1"]')
    workspace("add", workspace.write("in.jsonl", pairs(3)), "--benchmark", "b")
    assert "Error: Judge j: No server answers at" in workspace.run(code=1).err
    assert workspace.raw("from runs") == workspace.raw("from calls") == workspace.raw("from assignments") == []


def test_a_judge_whose_first_calls_fail_stops_early_and_alone(workspace, server):
    with FakeServer(lambda _: Fault(404, "The model does not exist.")) as broken:
        workspace.configure(judge("bad", broken, ["direct"]), judge("good", server, ["direct"]))
        workspace("add", workspace.write("in.jsonl", pairs(50)), "--benchmark", "b")
        assert "The model does not exist" in workspace.run(code=1).err
        assert len(broken.requests) == 8
        assert workspace.sql("select status from runs") == [("failed",)]
        assert workspace.value("select count(*) from judgments where judge = 'good' and status = 'ok'") == 100

        broken.script = knowing()
        workspace.run()
        assert workspace.sql("select distinct status from judgments") == [("ok",)]


def test_a_judge_without_probabilities_or_labels_is_read_from_text_and_not_validated(workspace):
    with FakeServer(lambda _: "**A**") as plain:
        workspace.configure(judge("j", plain))
        workspace("add", workspace.write("in.jsonl", pairs(5, labelled=False)), "--benchmark", "b")
        workspace.run()
    assert workspace.sql("select distinct protocol, read_from, abs(score) from judgments") == [("rules", "text", 1)]
    assert workspace.sql("select chosen, is_validated from conditions") == [("vote", False)]


def test_plan_matches_what_run_then_does_and_caps_stop_it_cleanly(workspace, server, no_builds):
    protocols = ["direct", "reasoning", "self_consistency", "criteria", "verify"]
    workspace.configure(judge("j", server, protocols, "price = { input = 100, output = 100 }"))
    workspace("add", workspace.write("in.jsonl", pairs(12)), "--benchmark", "b")
    last_cost = (
        "select sum(prompt_tokens + completion_tokens) / 1e4 from calls group by run_id order by max(answered_at) desc"
    )
    (before,) = workspace("plan", "--format", "json").rows
    assert (server.requests, before["stored"], before["basis"]) == ([], 0, "counted")

    assert "cap of 50 calls" in workspace.run("--max-calls", 50).err
    assert len(server.requests) == 50
    assert workspace.raw("select count(distinct content_id) from readings")[0][0] >= 2
    workspace.run("--max-cost", 0.6)
    assert workspace.raw("select status from runs") == [("capped",)] * 2
    assert 0.4 < workspace.raw(last_cost)[0][0] <= 0.6

    (halfway,), made = workspace("plan", "--format", "json").rows, len(server.requests)
    workspace.run()
    assert (halfway["stored"], halfway["missing"]) == (made, len(server.requests) - made)
    assert before["missing"] == len(server.requests)
    assert halfway["cost"] == pytest.approx(workspace.raw(last_cost)[0][0], rel=0.2)
