"""Labels: the votes on pairs and answers, grades on criteria with their scales, and the draws of labelling sheets."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence

from duckdb import DuckDBPyConnection

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.records import Label, Origin
from judgehouse.ingest.settings.criteria import Criterion, range_in_words
from judgehouse.ingest.store.database import Row, StagedRows, append, keys, now, revise, select
from judgehouse.ingest.store.frame import ItemRef

Vote = tuple[str | None, int]
"""An annotator and their label, in the text frame."""


class LabelWriter:
    """`seen` has the items that the command has brought or named so far."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str, seen: Mapping[str, tuple[ItemRef, Origin]]) -> None:
        self._db, self._benchmark, self._seen = db, benchmark, seen
        self._votes: dict[str, list[Vote]] = {}
        self.replaced = 0
        """Stored votes that gave way to somebody else's, or to those of another file."""

    def add(self, item_id: str, vote: Vote) -> None:
        self._votes.setdefault(item_id, []).append(vote)

    def finish(self, tie: int | None, relabel: bool, keep_corrections: bool, add_votes: bool) -> set[str]:
        """Return the ids of the items whose labels changed. The flags are those of `ItemWriter.finish`."""
        self._meet_stored(relabel, keep_corrections, add_votes)
        labels = StagedRows(self._db, "labels", ["benchmark", "item_id", "content_id"])
        for item_id, votes in self._votes.items():
            placed, origin = self._seen[item_id]
            labels.add(
                {
                    "benchmark": self._benchmark,
                    "item_id": item_id,
                    "content_id": placed.content_id,
                    "label": majority([label for _, label in votes], tie),
                    "votes": [{"annotator": annotator, "label": label} for annotator, label in votes],
                    "source": origin.file,
                }
            )
        labels.apply()
        return set(self._votes)

    def _meet_stored(self, relabel: bool, keep_corrections: bool, add_votes: bool) -> None:
        known = self._db.execute(
            """
            select item_id, content_id, stored.votes, stored.retired_at is null, current.source
            from (from labels where benchmark = $1 and ($2 or retired_at is null)) as stored
            join (from labels where benchmark = $1 and retired_at is null) as current using (item_id, content_id)
            """,
            [self._benchmark, keep_corrections],
        )
        files = {origin.file for _, origin in self._seen.values()}
        current: dict[str, tuple[list[Vote], bool]] = {}
        for item_id, content, votes, is_current, source in iter(known.fetchone, None):
            counts = is_current or source not in files
            if counts and item_id in self._votes and self._seen[item_id][0].content_id == content:
                stored = [(vote["annotator"], vote["label"]) for vote in votes]
                if not relabel or Counter(stored) == Counter(self._votes[item_id]):
                    del self._votes[item_id]
                elif is_current:
                    current[item_id] = stored, source in files
        for item_id in current.keys() & self._votes.keys():
            self._meet(item_id, *current[item_id], add_votes)

    def _meet(self, item_id: str, stored: list[Vote], is_same_file: bool, add_votes: bool) -> None:
        """Add an item's new votes to its stored ones, or count those that they replace."""
        new = self._votes[item_id]
        voters = {annotator for annotator, _ in new if annotator}
        others = Counter(vote for vote in stored if vote[0] not in voters)
        if not add_votes:
            is_edit = is_same_file and len(new) >= len(stored)
            self.replaced += 0 if is_edit else (others - Counter(new)).total()
            return
        # A file that is added twice votes once.
        self._votes[item_id] = [*(others - Counter(new) if is_same_file else others).elements(), *new]
        if Counter(self._votes[item_id]) == Counter(stored):
            del self._votes[item_id]


def majority(labels: list[int], tie: int | None) -> int | None:
    """Return the label with the most votes, or `tie` if they split evenly."""
    (first, most), *rest = Counter(labels).most_common(2)
    return tie if rest and rest[0][1] == most else first


_KEY = ("benchmark", "item_id", "content_id", "criterion", "annotator")


class GradeWriter:
    """An annotator's new votes replace their earlier ones, and leave those of the others."""

    def __init__(self, db: DuckDBPyConnection, benchmark: str) -> None:
        self._db, self._benchmark = db, benchmark
        self._votes: dict[tuple[str | None, ...], list[float]] = defaultdict(list)
        self._sources: dict[tuple[str | None, ...], str] = {}

    def add(self, placed: ItemRef, annotator: str | None, grades: Mapping[str, float], origin: Origin) -> None:
        for criterion, grade in grades.items():
            key = self._benchmark, placed.item_id, placed.content_id, criterion, annotator
            # A named annotator's row that is given twice is still one vote.
            if not (annotator and grade in self._votes[key]):
                self._votes[key].append(grade)
            self._sources[key] = origin.file

    @property
    def criteria(self) -> set[str | None]:
        """Those for which this command brought a label."""
        return {key[_KEY.index("criterion")] for key in self._votes}

    def finish(self, relabel: bool, keep_corrections: bool) -> set[str]:
        """Return the ids of the items whose labels changed. The arguments are those of `ItemWriter.finish`."""
        if not self._votes:
            return set()
        staged = StagedRows(self._db, "grades", _KEY)
        for key, votes in self._votes.items():
            staged.add(dict(zip(_KEY, key, strict=True)) | {"votes": sorted(votes), "source": self._sources[key]})
        staged.flush()
        same = " and ".join(f"stored.{name} is not distinct from staged.{name}" for name in _KEY)
        self._db.execute(
            f"""
            delete from {staged.name} where rowid in (
                select staged.rowid from {staged.name} as staged join grades as stored on {same}
                group by staged.rowid
                having bool_or(stored.retired_at is null and (stored.votes = staged.votes or not $1)) or (
                    $2 and bool_or(stored.votes = staged.votes)
                    and bool_or(stored.retired_at is null and stored.source != staged.source)
                )
            )
            """,
            [relabel, keep_corrections],
        )
        changed = {row["item_id"] for row in select(self._db, f"select distinct item_id from {staged.name}")}
        staged.apply()
        return changed


def check_scales(db: DuckDBPyConnection, benchmark: str, criteria: Mapping[str, Criterion]) -> None:
    """Raise InputError if stored labels or verdicts would change their meaning. Else record the scales."""
    given = """
        with given as (
            select criterion, item_id, source from grades where benchmark = $1 and retired_at is null
            union all
            select split_part(protocol, ':', -1), item_id, source from imports
            where benchmark = $1 and retired_at is null
        )
        select item_id, source from given where criterion = $2 limit 1
    """
    for row in select(db, "from scales where benchmark = ? and retired_at is null", benchmark):
        name, then = row["criterion"], row["scale"] and tuple(row["scale"])
        for first in select(db, given, benchmark, name) if name in criteria and criteria[name].scale != then else ():
            raise InputError(
                f"[benchmarks.{benchmark}.criteria]: {name} is now {criteria[name].range_in_words}, but has labels or "
                f"verdicts that are {range_in_words(then)}, such as that of {first['item_id']!r} in {first['source']}. "
                "Restore the scale, or give the criterion a new name."
            )
    if rows := [
        {"benchmark": benchmark, "criterion": name, "scale": criterion.scale} for name, criterion in criteria.items()
    ]:
        revise(db, "scales", ["benchmark", "criterion"], rows)


def record_draws(
    db: DuckDBPyConnection, benchmark: str, drawn: Sequence[Row], turned: Collection[str]
) -> dict[str, str]:
    """Return each item's draw id. It names the texts as they were shown, and no spreadsheet reformats it.

    The sheet shows the `turned` items with their sides swapped, and a draw's `flipped` is about the sheet's a.
    """
    moment, by_id = now(), {row["item_id"]: row for row in drawn}
    with keys(db, list(by_id)):
        rows = select(
            db,
            "select benchmark, item_id, content_id, flipped from items "
            "where benchmark = ? and retired_at is null and item_id in (from keys)",
            benchmark,
        )
    for row in rows:
        row["flipped"] ^= row["item_id"] in turned
        row |= {"draw_id": content_id("draw", row, moment.isoformat()), "drawn_at": moment, **by_id[row["item_id"]]}
    append(db, "draws", rows)
    return {row["item_id"]: row["draw_id"] for row in rows}


def check_sides(db: DuckDBPyConnection, benchmark: str, labels: Sequence[Label]) -> None:
    """Raise InputError for a new label under `id` on a pair that a sheet showed turned: it may mean either side."""
    query = """
        select item_id, labels.label * if(items.flipped, -1, 1) as label
        from draws join (from items where retired_at is null) as items using (benchmark, item_id, content_id)
        left join (from labels where retired_at is null) as labels using (benchmark, item_id, content_id)
        where benchmark = ? and queue_id is null and draws.flipped != items.flipped
    """
    if not (doubted := [label for label in labels if label.label and label.may_be_drawn]):
        return
    turned = {row["item_id"]: row["label"] for row in select(db, query, benchmark)}
    for label in doubted:
        if label.id in turned and label.label != turned[label.id]:
            raise InputError(
                f"{label.origin}: a sheet showed this pair with a and b swapped. If the labels were given on that "
                "sheet, restore its column `draw_id`. If they mean the items' own a and b, rename the column `id` "
                "to `item_id`. Nothing was added."
            )
