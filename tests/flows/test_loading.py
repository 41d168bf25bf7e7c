"""`add` and `import`: whole or not at all, and safe to repeat."""

from tests.projects import pairs, swapped


def add(workspace, rows, *flags, command="add", code=0):
    return workspace(command, workspace.write("in.jsonl", rows), "--benchmark", "b", *flags, code=code).err


def listed(workspace):
    return [tuple(row.values()) for row in workspace("benchmarks", "--format", "json").rows]


def test_adding_again_counts_new_changed_and_unchanged_rows(workspace):
    rows = pairs(4)
    assert "3 new, 0 changed, 0 unchanged" in add(workspace, pairs(3))
    before = workspace.raw("from items"), workspace.raw("from labels")
    assert "0 new, 0 changed, 3 unchanged" in add(workspace, pairs(3))
    assert (workspace.raw("from items"), workspace.raw("from labels")) == before
    rows[0]["label"] = "tie"
    assert "1 new, 1 changed, 2 unchanged" in add(workspace, rows)


def test_labels_and_verdicts_follow_a_swap_and_an_edit_outdates_them(workspace):
    (row,) = pairs(1)
    bare = {key: value for key, value in row.items() if key != "label"}
    add(workspace, [row])
    add(workspace, [{"id": row["id"], "judge": "j", "protocol": "p", "verdict": "a"}], command="import")
    add(workspace, [swapped(bare)])
    assert listed(workspace) == [("b", "pairs", 1, 1, 1)]
    assert "edited texts" in add(workspace, [bare | {"response_a": "Rewritten"}])
    assert listed(workspace) == [("b", "pairs", 1, 0, 0)]
    add(workspace, [bare])
    assert listed(workspace) == [("b", "pairs", 1, 1, 1)]


def test_rows_of_one_item_are_votes_also_without_an_id_and_the_other_way_round(workspace):
    row = {"prompt": "p", "response_a": "x", "response_b": "y", "label": "a"}
    add(
        workspace, [row, swapped(row), row | {"label": "b"}, row | {"prompt": "q"}, row | {"prompt": "q", "label": "b"}]
    )
    query = "select prompt, label * if(flipped, -1, 1), len(votes) from items join labels using (item_id) order by 1"
    assert workspace.raw(query) == [("p", 1, 3), ("q", 0, 2)]


def test_a_bad_row_stops_the_whole_file_unless_it_may_be_skipped(workspace):
    rows = [*pairs(3), pairs(1)[0] | {"prompt": "Another"}]
    assert "in.jsonl, row 4: the id 'p0' has other texts in in.jsonl, row 1" in add(workspace, rows, code=2)
    assert listed(workspace) == []
    assert "Skipped 1 bad row" in add(workspace, rows, "--skip-bad-rows")
    assert listed(workspace) == [("b", "pairs", 3, 3, 0)]


def test_verdicts_need_their_item_and_may_not_conflict(workspace):
    add(workspace, pairs(1))
    verdict = {"id": "p0", "judge": "j", "protocol": "p", "verdict": "a"}
    assert "row 2: 'b' has no item with the id 'p9'" in add(
        workspace, [verdict, verdict | {"id": "p9"}], command="import", code=2
    )
    assert "row 2: in.jsonl, row 1 has another verdict" in add(
        workspace, [verdict, verdict | {"verdict": "b"}], command="import", code=2
    )
    assert "--label 0=a" in add(workspace, [verdict | {"verdict": 0}], "--skip-bad-rows", command="import", code=2)
    assert "1 verdict: 1 new" in add(workspace, [verdict, verdict], command="import")


def test_outputs_meet_those_added_before_all_against_all_or_against_a_baseline(workspace):
    def outputs(prompts, system):
        return [{"prompt": prompt, "response": f"{system} on {prompt}"} for prompt in prompts]

    add(workspace, outputs("pq", "old"), "--system", "old")
    assert "'new' has no other system's output to meet yet: 1" in add(
        workspace, outputs("pqr", "new"), "--system", "new"
    )
    add(workspace, outputs("p", "third"), "--system", "third")
    current = "select prompt, system_a, system_b from items where retired_at is null order by all"
    assert len(workspace.raw(current)) == 4
    add(workspace, outputs("p", "third"), "--system", "third", "--baseline", "old")
    assert workspace.raw(current) == [("p", "new", "old"), ("p", "third", "old"), ("q", "new", "old")]
    assert "Unknown baseline system 'olf'" in add(
        workspace, outputs("p", "x"), "--system", "x", "--baseline", "olf", code=2
    )


def test_replace_and_remove_retire_rows_and_delete_none(workspace):
    add(workspace, pairs(3))
    add(workspace, pairs(2), "--replace")
    assert listed(workspace) == [("b", "pairs", 2, 2, 0)]
    workspace("benchmarks", "--remove", "b")
    assert (listed(workspace), workspace.raw("select count(*) from items")) == ([], [(3,)])
    assert "Unknown benchmark 'b'" in workspace("benchmarks", "--remove", "b", code=2).err


def test_replace_refuses_where_it_would_remove_what_the_user_still_wants(workspace):
    rows = pairs(3)
    add(workspace, rows)
    assert "only labels" in add(workspace, [{"id": "p0", "label": "b"}], "--replace", code=2)
    rows[0]["label"] = "mistyped"
    assert "would lose its item" in add(workspace, rows, "--replace", "--skip-bad-rows", code=2)
    assert listed(workspace) == [("b", "pairs", 3, 3, 0)]


def test_reading_the_files_again_keeps_a_correction_until_the_file_itself_changes(workspace):
    def after_reading(label):
        workspace.write("pairs.jsonl", [pairs(1)[0] | {"label": label}])
        workspace("plan")
        return workspace.raw("select abs(label), source from labels where retired_at is null")

    workspace.configure('[benchmarks.b]\nfiles = ["pairs.jsonl"]')
    after_reading("a")
    add(workspace, [{"id": "p0", "label": "tie"}])
    assert after_reading("a") == [(0, "in.jsonl")]
    assert after_reading("b") == [(1, "pairs.jsonl")]
    assert after_reading("tie") == [(0, "pairs.jsonl")]
    assert after_reading("a") == [(1, "pairs.jsonl")]


def test_with_replace_in_the_settings_an_emptied_file_leaves_no_stale_output(workspace):
    workspace.configure('[benchmarks.b]\nfiles = ["out/*.jsonl"]\nreplace = true')
    for system in ("old", "new", "other"):
        workspace.write(f"out/{system}.jsonl", [{"prompt": "Q", "system": system, "response": system}])
    workspace("plan")
    workspace.write("out/new.jsonl", "")
    assert "No rows in out/new.jsonl" in workspace("plan").err
    assert workspace.raw("select system_a, system_b from items where retired_at is null") == [("old", "other")]


def test_a_label_that_names_a_place_and_the_other_system_is_refused(workspace):
    row = pairs(1)[0] | {"system_a": "model_2", "system_b": "model_1", "label": "model_1"}
    assert "by its place, and the other by its system" in add(workspace, [row], code=2)
    assert "1 new" in add(workspace, [row], "--label", "model_1=a")


def test_an_open_quote_that_swallows_rows_cannot_be_skipped(workspace):
    workspace.write("in.csv", 'prompt,response_a,response_b\nq,x,y\nr,"x,y\ns,x,y\n')
    assert "row 3: a quote is never" in workspace("add", "in.csv", "--benchmark", "b", "--skip-bad-rows", code=2).err


def test_a_response_that_is_nan_is_missing_and_no_text(workspace):
    assert "response_a is missing" in add(workspace, [pairs(1)[0] | {"response_a": float("nan")}], code=2)
