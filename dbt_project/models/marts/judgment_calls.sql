select
    {{ judgment_id('items', 'steps') }} as judgment_id,
    steps.call_id,
    steps.step
from {{ ref('int_judgment_calls') }} as steps
inner join {{ ref('int_changed_items') }} as items using (item_key)
where not steps.is_repeat
