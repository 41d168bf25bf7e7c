select items.*
from {{ ref('int_all_items') }} as items
inner join {{ ref('int_item_hashes') }} using (item_key)
anti join {{ source('settings', 'published_items') }} using (judgments_hash)
where not items.is_replaced
