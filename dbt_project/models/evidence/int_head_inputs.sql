select
    asked.benchmark,
    asked.judge,
    items.item_key,
    items.content_id,
    {{ fingerprint('items.content_id') }} as fingerprint,
    items.item_id,
    items.prompt_key,
    items.kind,
    coalesce(items.category, '') as category,
    items.total_length,
    items.length_lead * items.sign + 0 as length_lead,
    samples.is_picked,
    items.is_old,
    items.system_a,
    items.system_b,
    items.split = 'selection' as is_selection,
    items.split != 'test' as is_development
from {{ ref('int_condition_items') }} as asked
inner join {{ ref('int_all_items') }} as items using (item_key)
inner join {{ ref('int_samples') }} as samples using (item_key)
