with items as (
    select * from {{ ref('int_all_items') }}
),

criteria as (
    select
        benchmark,
        list_sort(list(criterion)) as criteria
    from {{ source('settings', 'criteria') }}
    group by benchmark
),

-- The keys are row numbers, which move when the raw store is compacted.
parts as (
    select
        item_key,
        hash(*columns(* exclude (item_key, reading_key, import_key))) as part
    from {{ ref('int_judgments') }}
    union all
    select
        item_key,
        hash(*columns(* exclude (item_key, reading_key))) as part
    from {{ ref('int_judgment_calls') }}
    union all
    select
        items.item_key,
        hash(*columns(imports.* exclude (import_key))) as part  -- noqa: RF02
    from {{ ref('stg_imports') }} as imports
    inner join items using (benchmark, item_id, content_id)
),

-- Without the further hash, two rows could exchange their last values unnoticed.
judged as (
    select
        item_key,
        bit_xor(hash(part)) as parts
    from parts
    group by item_key
)

-- DuckDB's own hash is quick, but gives like names such as prompt-0-sample2 and prompt-9-sample9 the same value.
select
    item_key,
    left(md5(concat_ws(
        chr(31), benchmark, items.item_id, items.content_id, items.sign, criteria.criteria, judged.parts
    )), 24) as judgments_hash
from items
left join criteria using (benchmark)
left join judged using (item_key)
