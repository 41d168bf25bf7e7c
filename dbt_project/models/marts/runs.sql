with attempts as (
    select
        calls.run_id,
        calls.finish_reason,
        {{ billed('calls', 'prompt') }} as prompt_tokens,
        {{ billed('calls', 'completion') }} as completion_tokens,
        calls.lost_prompt_tokens + calls.lost_completion_tokens as lost_tokens,
        {{ cost_of_call() }} as cost
    from {{ source('raw', 'calls') }} as calls
    inner join {{ source('raw', 'models') }} as models using (model_id)
    left join {{ source('settings', 'prices') }} as prices on models.name = prices.model and {{ is_price_for_call() }}
),

spent as (
    select
        run_id,
        count(*) as calls,
        count(*) filter (where finish_reason = 'error') as failed_calls,
        sum(prompt_tokens)::bigint as prompt_tokens,
        sum(completion_tokens)::bigint as completion_tokens,
        sum(lost_tokens)::bigint as lost_tokens,
        {{ total_cost('cost') }} as cost
    from attempts
    group by run_id
)

select
    run_id,
    runs.command,
    runs.status,
    runs.message,
    runs.started_at,
    runs.finished_at,
    coalesce(spent.calls, 0) as calls,
    coalesce(spent.failed_calls, 0) as failed_calls,
    spent.prompt_tokens,
    spent.completion_tokens,
    spent.cost,
    runs.versions::json as versions,
    runs.settings::json as settings,
    spent.lost_tokens,
    runs.benchmarks,
    runs.judges
from {{ source('raw', 'runs') }} as runs
left join spent using (run_id)
order by runs.started_at
