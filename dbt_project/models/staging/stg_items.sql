select
    items.rowid as item_key,
    items.* exclude (question_id, split_id),
    coalesce(items.question_id, items.prompt_id) as question_id,
    coalesce(items.split_id, items.prompt_id) as split_id,
    coalesce(items.failure_a, items.failure_b) is not null as has_failed,
    items.retired_at is not null as is_replaced,
    items.retired_at is not null or items.old_sides is not null as is_old,
    kinds.is_swappable as is_pair,
    case when items.flipped then -1 else 1 end as sign
from {{ source('raw', 'items') }} as items
inner join {{ source('settings', 'kinds') }} as kinds using (kind)
semi join {{ source('settings', 'changed_benchmarks') }} using (benchmark)
where
    items.retired_at is null
    or items.rowid in (select replaced.item_key from {{ source('settings', 'replaced_items') }} as replaced)
