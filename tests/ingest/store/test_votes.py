"""A label that meets an item's stored votes."""

import pytest

from judgehouse.ingest.kinds import ANSWERS
from judgehouse.ingest.records import Item, Label, Origin, Response
from judgehouse.ingest.store.items import ItemWriter, Rejects
from judgehouse.ingest.store.writer import Store


@pytest.mark.parametrize(
    ("add_votes", "replaced", "votes"),
    [(False, 2, [("p", -1)]), (True, 0, [("q", 1), (None, 1), ("p", -1)])],
)
def test_it_replaces_them_and_counts_that_or_it_joins_them(tmp_path, add_votes, replaced, votes):
    with Store(tmp_path).transaction() as db:
        writer = ItemWriter(db, "b", Rejects(False))
        for annotator in ("p", "q", None):
            writer.add(Item(Origin("in", 1), ANSWERS, "Q", (Response("A"),), id="1", label=1, annotator=annotator))
        writer.finish()
        for expected in (replaced, 0):
            writer = ItemWriter(db, "b", Rejects(False))
            writer.label(Label(Origin("fix", 1), "1", -1, None, "p"))
            writer.finish(add_votes=add_votes)
            assert writer.labels.replaced == expected
        query = "select unnest(votes, recursive := true) from labels where retired_at is null"
        assert db.sql(query).fetchall() == votes
