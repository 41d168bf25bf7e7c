select
    items.benchmark,
    items.item_id,
    reasons.judge,
    reasons.terms_id,
    case reasons.x_first != items.flipped when true then 'ab' when false then 'ba' end as shown,
    reasons.reason,
    if(items.flipped, 1 - reasons.probability, reasons.probability) as probability
from {{ source('raw', 'reasons') }} as reasons
inner join {{ source('raw', 'items') }} as items using (content_id)
where items.retired_at is null
