with judgments as (
    select * from {{ ref('int_judgments') }}
),

items as (
    select * from {{ ref('int_changed_items') }}
),

steps as not materialized (
    select * from {{ ref('int_judgment_calls') }}
),

-- Most judgments are one call, and are spared the slow joining of texts.
-- Two judges with one model on one server share their readings.
said_here as (
    select
        item_key,
        reading_key,
        judge,
        protocol,
        reply,
        prompt_tokens,
        completion_tokens
    from steps
    where step_count = 1
    union all
    select
        item_key,
        reading_key,
        judge,
        protocol,
        string_agg(reply, chr(10) || chr(10) order by step) as reply,
        sum(prompt_tokens)::integer as prompt_tokens,
        sum(completion_tokens)::integer as completion_tokens
    from steps
    where step_count > 1
    group by item_key, reading_key, judge, protocol
),

said_elsewhere as (
    select * from {{ ref('stg_imports') }}
    where reply is not null or prompt_tokens is not null or completion_tokens is not null
)

select
    {{ judgment_id('items', 'judgments') }} as judgment_id,
    items.benchmark,
    items.item_id,
    judgments.judge,
    judgments.protocol,
    case judgments.x_first = (items.sign = 1) when true then 'ab' when false then 'ba' end as shown,
    judgments.letters,
    judgments.sample,
    judgments.status,
    {{ canonical('judgments.score', 'items.sign') }} as score,
    {{ canonical_probability('judgments.probability', 'items.sign') }} as probability,
    case when items.sign = 1 then judgments.steps else list_reverse(judgments.steps) end as steps,
    judgments.is_pointwise as pointwise,
    coalesce(judgments.read_from, case when judgments.import_key is not null then 'import' end) as read_from,
    coalesce(said_here.reply, said_elsewhere.reply, judgments.reason) as reply,
    coalesce(said_here.prompt_tokens, said_elsewhere.prompt_tokens) as prompt_tokens,
    coalesce(said_here.completion_tokens, said_elsewhere.completion_tokens) as completion_tokens,
    criteria.criterion
from judgments
inner join items using (item_key)
left join said_here using (item_key, reading_key, judge, protocol)
left join said_elsewhere using (import_key)
left join {{ source('settings', 'criteria') }} as criteria
    on items.benchmark = criteria.benchmark and split_part(judgments.protocol, ':', -1) = criteria.criterion
