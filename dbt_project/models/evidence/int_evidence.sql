-- The macro is in duckdb_macros/. It finds its input by name.
with judgments as not materialized (  -- noqa: ST03
    select * from {{ ref('int_judgments') }}
)

select * from scratch.evidence_of('judgments')
