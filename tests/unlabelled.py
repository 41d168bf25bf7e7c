"""Projects to label, and what a build would make of their labels, both without a build."""

import duckdb
from jinja2 import Template

from judgehouse.flows.build.dbt import DBT_PROJECT


def forget_labels(project, but=()):
    """As if only these items had come with labels."""
    gone = "where not list_contains(?::varchar[], item_id)"
    for file, queries in {
        "raw": ["delete from labels", "delete from grades"],
        "warehouse": ["update items set label = null, votes = null", "delete from rubric_labels"],
    }.items():
        with duckdb.connect(project.root / "store" / f"{file}.duckdb") as db:
            for query in queries:
                db.execute(f"{query} {gone}", [list(but)])
    return project


def derived(project, query):
    """Let a writer take the journal in, and query the models that say which labels are random."""
    project("benchmarks")
    with duckdb.connect() as db:
        for file in ("raw", "warehouse"):
            db.execute(f"attach '{project.root}/store/{file}.duckdb' as {file} (read_only)")
        db.execute("""
            create schema settings;
            create view settings.criteria as from warehouse.criteria;
            create table settings.random_labels (benchmark varchar);
            create view stg_items as
            select rowid as item_key, *, response_b is not null as is_pair, false as has_failed, false as is_old,
                false as is_replaced
            from raw.items where retired_at is null;
            create view int_all_items as from stg_items;
        """)
        for name in ("int_samples", "int_rubric_labels"):
            model = Template((DBT_PROJECT / "models" / "evidence" / f"{name}.sql").read_text())
            sql = model.render(ref=str, source="{}.{}".format)
            db.execute(f"create view {name} as {sql}")
        return db.execute(query).fetchall()


def labels(project):
    """By item, signed as the items are now, with who voted."""
    query = """
        select item_id, label * if(flipped, -1, 1), list_sort([vote.annotator for vote in votes])
        from (from raw.labels where retired_at is null) join stg_items using (benchmark, item_id, content_id)
    """
    return {item_id: (label, voters) for item_id, label, voters in derived(project, query)}


def sample(project):
    query = "select item_id from int_samples join stg_items using (item_key) where is_random_in_pairing and is_labelled"
    return {item_id for (item_id,) in derived(project, query)}
