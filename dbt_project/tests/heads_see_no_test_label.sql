select items.item_key
from {{ ref('int_head_inputs') }} as inputs
inner join {{ ref('int_all_items') }} as items using (item_key)
where items.split = 'test' and inputs.development_label is not null
