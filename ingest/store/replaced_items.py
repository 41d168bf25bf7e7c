"""Items that were labelled, and then replaced or removed. Their labels go on measuring the judge."""

from duckdb import DuckDBPyConnection

from judgehouse.ingest.store.database import scalar

_LABELLED = """
    select benchmark, item_id, content_id from labels where retired_at is null
    union select benchmark, item_id, content_id from grades where retired_at is null
"""
_LABELLED_KEYS = f"select (benchmark, item_id, content_id) from ({_LABELLED})"

# A change is undone if the last undo in its line took it back.
_UNDONE = """
    with recursive lines as (
        select change_id, change_id as original, false as takes_back from changes where undoes is null
        union all
        select changes.change_id, original, not takes_back from changes join lines on undoes = lines.change_id
    )
    select original from lines group by original having arg_max(takes_back, change_id)
"""

REPLACED = f"""
    with labelled as materialized ({_LABELLED}),
    own as materialized (
        select items.rowid as row, benchmark, item_id, content_id, kind, added_at, retired_at,
            list_sort([system_a, system_b]) as systems, is_labelled is true as has_label
        from items left join (select *, true as is_labelled from labelled) using (benchmark, item_id, content_id)
        where benchmark in (select benchmark from labelled) and coalesce(failure_a, failure_b) is null
    ),
    present as (from own where retired_at is null),
    read_anew as (from rereadings where (benchmark, new_item_id, new_content_id) in ({_LABELLED_KEYS})),
    -- What an undo restores is a copy, and stands or falls with the row that it copies.
    standing as (
        from own anti join (from changes where undoes is not null or change_id in ({_UNDONE})) as gone
            on own.benchmark = gone.benchmark and added_at between started_at and finished_at
        where retired_at is not null
    ),
    candidates as (
        from standing
        semi join (select distinct benchmark, kind from items where retired_at is null) using (benchmark, kind)
        anti join present using (benchmark, item_id, content_id)
        anti join read_anew using (benchmark, item_id, content_id)
        -- The same texts count once, whatever ids they have had.
        anti join (from present where has_label) using (benchmark, content_id, systems)
        qualify row = max(row) over (partition by benchmark, item_id, content_id)
            and retired_at = max(retired_at) over (partition by benchmark, content_id, systems, has_label)
    )
    select row, benchmark, has_label from candidates
    qualify has_label or (kind = 'responses' and bool_or(has_label) over (partition by benchmark, systems, added_at))
"""
"""Their rowids. On criteria, the unlabelled responses that came with them show whether they were typical."""

IS_TO_BE_JUDGED = f"""(
    items.retired_at is null and items.old_sides is null
    or items.content_id in (select content_id from readings) and (
        items.rowid in (select row from ({REPLACED}) where has_label)
        or items.retired_at is null and (items.benchmark, items.item_id, items.content_id) in ({_LABELLED_KEYS})
    )
)"""
"""SQL on `items`. An old or replaced one is put to a new judge only if it has a label, and was judged before."""


def with_replaced_labels(db: DuckDBPyConnection) -> set[str]:
    """Return the benchmarks that have such labels."""
    return set(scalar(db, f"select list(distinct benchmark) from ({REPLACED})") or ())
