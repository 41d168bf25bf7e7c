"""The evidence macro, and the models that read judgments, on a few rows and without dbt."""

import math

import duckdb
import pytest
from jinja2 import Template

from judgehouse.flows.build.dbt import DBT_PROJECT, EVIDENCE_MACRO


def soft(log_odds):
    return log_odds, 1 / (1 + math.exp(-log_odds)), "probabilities"


def written(score):
    return score, (1 + score) / 2, "text"


def models(xy, yx):
    """One item, with these judgments in each order, by `direct` and by `relabelled`."""
    db = duckdb.connect().execute(EVIDENCE_MACRO.read_text())
    db.execute("create table said (x_first bool, score double, probability double, read_from text)")
    db.executemany("insert into said values (?, ?, ?, ?)", [(True, *j) for j in xy] + [(False, *j) for j in yx])
    db.execute("""
        create view int_judgments as
        select *, 1 as item_key, 'b' as benchmark, 'j' as judge, 'ok' as status, 0 as sample, null::double[] as steps,
            false as is_pointwise, read_from = 'identical' as is_identical
        from said, (values ('direct', 'AB'), ('relabelled', 'BA')) as experts(protocol, letters);
        create view int_evidence as from evidence_of('int_judgments')
    """)
    for path in ("evidence/int_views", "scoring/int_order_observations"):
        model = Template((DBT_PROJECT / "models" / f"{path}.sql").read_text())
        sql = model.render(ref=str, config=lambda **_: "", verdict="sign({})".format)
        db.execute(f"create view {path.split('/')[1]} as {sql}")
    return db


@pytest.mark.parametrize(
    ("xy", "yx", "preference", "instability"),
    [
        ([soft(6)], [written(-1)], 0, 1),
        ([soft(6)], [written(1)], 1, 0),
        ([soft(9), written(-1), written(-1)], [soft(-0.1)], -2 / 3, 1 / 3),
        ([soft(6)], [soft(-1)], 2.5, 3.5),
        ([(0.3, 0.65, "probabilities")], [written(1)], 0.65, 0.35),
    ],
)
def test_log_odds_beside_a_written_verdict_count_as_verdicts(xy, yx, preference, instability):
    query = "select preference, instability, probability from int_evidence"
    *found, probability = models(xy, yx).execute(query).fetchone()
    assert found == pytest.approx([preference, instability])
    swapped = [[(-score, 1 - chance, source) for score, chance, source in order] for order in (yx, xy)]
    assert models(*swapped).execute(query).fetchone() == pytest.approx((-preference, instability, 1 - probability))


def test_mixed_judgments_are_one_scale_for_the_audit_and_are_not_fitted_on():
    db = models([soft(9), written(-1), written(-1)], [soft(-2)])
    assert db.execute(
        "select max(observed) from int_order_observations where measure = 'order_dependent'"
    ).fetchone() == (0,)
    assert db.execute("select is_soft from int_views").fetchone() == (False,)
    assert models([soft(9)], [soft(-2)]).execute("select is_soft from int_views").fetchone() == (True,)


def test_a_tie_that_no_judge_was_asked_for_is_evidence_but_shows_no_habit():
    db = models([(0, 0.5, "identical")], [(0, 0.5, "identical")])
    assert db.execute("select distinct preference, probability from int_evidence").fetchall() == [(0, 0.5)]
    assert db.execute("from int_order_observations").fetchall() == []
