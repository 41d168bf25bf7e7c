with models as (
    select * replace (identity::json as identity) from {{ source('raw', 'models') }}
)

select
    calls.call_id,
    models.name as model,
    models.engine,
    models.identity as model_identity,
    calls.messages as message_parts,
    calls.labels,
    calls.max_tokens,
    calls.temperature,
    calls.sample,
    calls.reply,
    calls.label_logprobs::json as label_logprobs,
    calls.top_logprobs::json as top_logprobs,
    calls.finish_reason,
    calls.error,
    calls.prompt_tokens,
    calls.completion_tokens,
    calls.attempts,
    calls.run_id,
    calls.answered_at,
    calls.cached_tokens,
    calls.thinking_tokens,
    calls.lost_prompt_tokens,
    calls.lost_completion_tokens,
    calls.cache_write_tokens,
    calls.served_model,
    {{ cost_of_call() }} as cost,
    calls.latency_ms,
    calls.returned::json as returned,
    calls.batch_id
from {{ ref('stg_calls') }} as calls
inner join models using (model_id)
left join {{ source('settings', 'prices') }} as prices on models.name = prices.model and {{ is_price_for_call() }}
-- A call that was tried again has its last attempt in one of these runs.
where
    getvariable('is_partial') is not true
    or calls.run_id in (select changed.run_id from {{ source('settings', 'changed_runs') }} as changed)
