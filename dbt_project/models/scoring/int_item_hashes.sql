with items as (
    select * from {{ ref('int_items') }}
),

criteria as (
    select
        benchmark,
        list_sort(list(criterion)) as criteria
    from {{ source('settings', 'criteria') }}
    group by benchmark
),

-- The keys are row numbers, which move when the raw store is compacted.
-- One hash of many values can be taken apart again by an exclusive or, so it is hashed once more.
parts as (
    select
        item_key,
        hash(hash(*columns(* exclude (item_key, reading_key, import_key)))) as part
    from {{ ref('int_judgments') }}
    union all
    select
        item_key,
        hash(hash(*columns(* exclude (item_key, reading_key)))) as part
    from {{ ref('int_judgment_calls') }}
    union all
    select
        items.item_key,
        hash(hash(*columns(imports.* exclude (import_key)))) as part  -- noqa: RF02
    from {{ ref('stg_imports') }} as imports
    inner join items using (benchmark, item_id, content_id)
    union all
    select
        items.item_key,
        hash(hash(benchmark, items.item_id, items.content_id, items.sign, criteria.criteria)) as part
    from items
    left join criteria using (benchmark)
)

select
    item_key,
    hex(bit_xor(part)) as judgments_hash
from parts
group by item_key
