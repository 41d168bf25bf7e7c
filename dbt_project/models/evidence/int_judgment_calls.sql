-- Items are joined first: many benchmarks may share an expert, and each would multiply its readings.
with readings as (
    select
        items.item_key,
        readings.*
    from {{ ref('stg_readings') }} as readings
    inner join {{ ref('int_all_items') }} as items using (benchmark, content_id)
    where not items.has_failed
),

steps as (
    select
        item_key,
        reading_key,
        benchmark,
        judge,
        protocol,
        x_first,
        letters,
        sample,
        len(call_ids) as step_count,
        unnest(call_ids) as call_id,
        generate_subscripts(call_ids, 1) as step,
        list_position(call_ids, unnest(call_ids)) as first_step
    from readings
)

select
    steps.item_key,
    steps.reading_key,
    steps.benchmark,
    steps.judge,
    steps.protocol,
    steps.x_first,
    steps.letters,
    steps.sample,
    steps.step_count,
    steps.call_id,
    steps.step,
    -- Two identical responses, or claims, are one call.
    steps.step > steps.first_step as is_repeat,
    calls.reply,
    calls.finish_reason in ('stop', 'length') or calls.completion_tokens is not null as is_paid,
    calls.prompt_tokens,
    calls.completion_tokens,
    {{ billed('calls', 'prompt') }} as billed_prompt_tokens,
    {{ billed('calls', 'completion') }} as billed_completion_tokens,
    {{ cost_of_call() }} as cost
from steps
inner join {{ ref('stg_calls') }} as calls using (call_id)
left join {{ source('settings', 'prices') }} as prices on steps.judge = prices.judge and {{ is_price_for_call() }}
