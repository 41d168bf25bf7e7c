select items.item_key
from {{ ref('int_development_labels') }}
inner join {{ ref('int_all_items') }} as items using (item_key)
where items.split = 'test'
