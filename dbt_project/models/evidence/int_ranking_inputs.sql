with items as (
    select * from {{ ref('int_all_items') }}
),

texts as (
    select
        item_key,
        if(is_pair, response_a, null) as response_a,
        response_b,
        failure_a is not null as has_a_failed,
        failure_b is not null as has_b_failed
    from {{ ref('stg_items') }}
)

select
    items.item_key,
    items.benchmark,
    items.prompt_key,
    items.is_pair,
    items.is_old,
    items.sign,
    items.name_a as system_a,
    items.name_b as system_b,
    items.system_a is not null as is_named,
    texts.has_a_failed,
    texts.has_b_failed,
    (1 + items.label * items.sign) / 2 as outcome,
    samples.is_random_in_benchmark as is_random_label,
    items.length_lead,
    {{ markup_lead('(?m)^#{1,6}\\s') }} as header_lead,
    {{ markup_lead('(?m)^[ \\t]*(?:[-*+]|\\d+[.)])\\s') }} as list_lead,
    {{ markup_lead('\\*\\*[^*\\n]+\\*\\*|__[^_\\n]+__') }} as bold_lead
from items
inner join texts using (item_key)
inner join {{ ref('int_samples') }} as samples using (item_key)
where items.name_a is not null
