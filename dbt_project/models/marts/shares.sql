select
    items.benchmark,
    items.item_id,
    shares.judge,
    shares.member,
    shares.protocol,
    {{ canonical('shares.share', 'items.sign') }} as share
from {{ source('fitted', 'shares') }} as shares
inner join {{ ref('int_all_items') }} as items using (item_key)
where not items.is_replaced
