with items as (
    select * from {{ ref('stg_items') }}
),

labels as (
    select * from {{ source('raw', 'labels') }}
    where retired_at is null
),

splits as (
    select * from {{ source('raw', 'splits') }}
    where retired_at is null
),

unnamed as (
    select benchmark from items
    where not is_replaced
    group by benchmark
    having bool_and(is_pair) and count(system_a) + count(system_b) = 0
),

placed as (
    select
        items.*,
        ('0x' || left(md5(splits.seed || ':split:' || items.split_id), 8))::bigint / pow(2, 32) as lot,
        splits.selection as selection_share,
        splits.selection + splits.calibration as development_share
    from items
    cross join splits
)

select
    placed.item_key,
    placed.benchmark,
    placed.item_id,
    placed.content_id,
    ('0x' || substr(placed.question_id, 8, 15))::bigint as prompt_key,
    placed.kind,
    placed.is_pair,
    placed.sign,
    coalesce(
        placed.response_a = placed.response_b and placed.context_a is not distinct from placed.context_b, false
    ) as is_identical,
    placed.category,
    case
        when placed.split != 'development' then placed.split
        when placed.split is null and placed.lot >= placed.development_share then 'test'
        when placed.split is null and placed.lot < placed.selection_share then 'selection'
        when placed.split is not null and placed.lot * placed.development_share < placed.selection_share
            then 'selection'
        else 'calibration'
    end as split,
    labels.label,
    len(labels.votes) as votes,
    placed.system_a,
    placed.system_b,
    if(unnamed.benchmark is null, placed.system_a, 'a') as name_a,
    if(unnamed.benchmark is null, placed.system_b, 'b') as name_b,
    placed.has_failed,
    placed.is_old,
    placed.is_replaced,
    length(placed.response_a) + coalesce(length(placed.response_b), 0) as total_length,
    sign(length(placed.response_a) - length(placed.response_b)) * placed.sign as longer,
    coalesce({{ lead_of('length(placed.response_a)', 'length(placed.response_b)') }}, 0) as length_lead
from placed
left join unnamed using (benchmark)
left join labels using (benchmark, item_id, content_id)
