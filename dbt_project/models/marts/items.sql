with items as (
    select * from {{ ref('int_all_items') }}
    where not is_replaced
),

texts as (
    select * from {{ ref('stg_items') }}
)

select
    items.benchmark,
    items.item_id,
    texts.kind,
    texts.prompt,
    texts.context,
    case when items.is_pair then texts.response_a end as response_a,
    texts.response_b,
    case when not items.is_pair then texts.response_a end as response,
    texts.reference_answers,
    texts.context_a,
    texts.context_b,
    case when items.is_pair then items.system_a end as system_a,
    items.system_b,
    case when not items.is_pair then items.system_a end as system,
    items.category,
    items.split,
    (items.label * items.sign)::tinyint as label,
    items.votes,
    items.label is not null and samples.is_random_in_pairing as is_random_label,
    texts.extra::json as extra,
    texts.conversations::json as conversations,
    texts.question_id as prompt_id,
    samples.pairing_hash,
    samples.benchmark_hash,
    texts.position,
    texts.source,
    [items.length_lead, styles.header_lead, styles.list_lead, styles.bold_lead] as style_leads,
    samples.is_picked,
    case when items.is_pair then texts.thought_a end as thought_a,
    texts.thought_b,
    case when not items.is_pair then texts.thought_a end as thought,
    hashed.judgments_hash,
    texts.split_id,
    case when items.is_pair then texts.failure_a end as failure_a,
    texts.failure_b,
    case when not items.is_pair then texts.failure_a end as failure,
    items.has_failed,
    case when items.is_pair then items.name_a end as name_a,
    items.name_b,
    items.is_old,
    texts.old_sides,
    {{ fingerprint('items.content_id') }} as fingerprint,
    texts.time
from items
inner join texts using (item_key)
inner join {{ ref('int_samples') }} as samples using (item_key)
inner join {{ ref('int_item_hashes') }} as hashed using (item_key)
left join {{ ref('int_ranking_inputs') }} as styles using (item_key)
order by {{ is_long(['texts.prompt', 'texts.context', 'texts.response_a', 'texts.response_b']) }}, items.item_key
