select
    items.item_key,
    'computed' as judge,
    'code:' || computed.criterion as protocol,
    computed.share,
    computed.reason
from {{ source('raw', 'computed') }} as computed
inner join {{ ref('stg_items') }} as items using (benchmark, row_id)
where not items.is_replaced
