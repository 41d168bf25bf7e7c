with uses as not materialized (
    select * from {{ ref('int_judgment_calls') }}
    where is_paid
),

judgments as (
    select * from {{ ref('int_judgments') }}
    where status != 'skipped' and import_key is not null
),

-- Few calls serve several judgments. Only those are gathered into lists, which cannot spill to disk.
shared as (
    select call_id from uses
    group by call_id
    having count(*) > 1
),

spent as (
    select
        uses.benchmark,
        uses.judge,
        list_sort(list(distinct uses.protocol)) as protocols,
        bool_or(uses.protocol = 'direct' and uses.x_first) as is_one_order,
        any_value(uses.billed_prompt_tokens) as prompt_tokens,
        any_value(uses.billed_completion_tokens) as completion_tokens,
        any_value(uses.cost) as cost
    from uses
    semi join shared using (call_id)
    group by uses.benchmark, uses.judge, uses.call_id
    union all
    select
        uses.benchmark,
        uses.judge,
        [uses.protocol] as protocols,
        uses.protocol = 'direct' and uses.x_first as is_one_order,
        uses.billed_prompt_tokens as prompt_tokens,
        uses.billed_completion_tokens as completion_tokens,
        uses.cost
    from uses
    anti join shared using (call_id)
    union all
    -- An imported judgment does not say how many calls it took, and counts as one.
    select
        judgments.benchmark,
        judgments.judge,
        [judgments.protocol] as protocols,
        judgments.protocol = 'direct' and judgments.x_first as is_one_order,
        imports.prompt_tokens,
        imports.completion_tokens,
        {{ cost_of_tokens('imports.prompt_tokens', 'imports.completion_tokens') }} as cost
    from judgments
    inner join {{ ref('stg_imports') }} as imports using (import_key)
    left join {{ source('settings', 'prices') }} as prices
        on judgments.judge = prices.judge and {{ is_price_for('imports.prompt_tokens', 'imports.added_at') }}
)

select
    benchmark,
    judge,
    protocols,
    coalesce(is_one_order, false) as is_one_order,
    count(*) as calls,
    case when count(prompt_tokens) = count(*) then sum(prompt_tokens) end as prompt_tokens,
    case when count(completion_tokens) = count(*) then sum(completion_tokens) end as completion_tokens,
    {{ total_cost('cost') }} as cost
from spent
group by all
