with items as (
    select * from {{ ref('int_items') }}
),

texts as (
    select
        item_key,
        response_a,
        response_b
    from {{ ref('stg_items') }}
    where is_pair
)

select
    items.item_key,
    items.benchmark,
    items.prompt_key,
    items.is_pair,
    items.sign,
    items.system_a,
    items.system_b,
    (1 + items.label * items.sign) / 2 as outcome,
    samples.is_random_in_benchmark as is_random_label,
    items.length_lead,
    {{ markup_lead('(?m)^#{1,6}\\s') }} as header_lead,
    {{ markup_lead('(?m)^[ \\t]*(?:[-*+]|\\d+[.)])\\s') }} as list_lead,
    {{ markup_lead('\\*\\*[^*\\n]+\\*\\*|__[^_\\n]+__') }} as bold_lead
from items
left join texts using (item_key)
inner join {{ ref('int_samples') }} as samples using (item_key)
where items.system_a is not null
