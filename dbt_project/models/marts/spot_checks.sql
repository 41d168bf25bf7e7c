select
    items.benchmark,
    items.item_id,
    checks.judge,
    checks.criterion,
    0.5 + (checks.jury_verdict - 0.5) * items.sign as jury_verdict,
    0.5 + (checks.verdict - 0.5) * items.sign as verdict
from {{ source('fitted', 'spot_checks') }} as checks
inner join {{ ref('int_all_items') }} as items using (item_key)
where not items.is_replaced
