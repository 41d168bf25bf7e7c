-- A call that failed tells nothing of how long an answer takes, or what it costs.
with failures as (
    select distinct unnest([failure_a, failure_b]) as failure
    from {{ source('raw', 'items') }}
    where coalesce(failure_a, failure_b) is not null
),

responses as (
    select
        benchmark,
        [system] as systems,
        md5(concat(prompt_id, system, '#', slot)) as response_id,
        case
            when (record ->> '$[1][4]') is not null then null
            when trim(record ->> '$[1][0]') in (select failures.failure from failures) then null
            else (record -> '$[4]')::varchar
        end as extra
    from {{ source('raw', 'outputs') }}
    where retired_at is null
    union all
    select
        benchmark,
        if(response_b is null, [coalesce(system_a, 'default')], [coalesce(system_a, 'a'), coalesce(system_b, 'b')])
            as systems,
        md5(item_id) as response_id,
        if(response_b is null and failure_a is null, extra, null) as extra
    from {{ source('raw', 'items') }}
    where retired_at is null and not paired
),

old_responses as (
    select distinct
        benchmark,
        response_id,
        true as is_old
    from {{ source('raw', 'old_responses') }}
    where retired_at is null
),

by_system as (
    select
        benchmark,
        old_responses.is_old,
        {{ number_in('responses.extra', 'latency', 'latencyms') }} as latency_ms,
        {{ number_in('responses.extra', 'cost', 'cost') }} as cost,
        unnest(list_distinct(responses.systems)) as system
    from responses
    semi join {{ source('settings', 'changed_benchmarks') }} using (benchmark)
    left join old_responses using (benchmark, response_id)
)

select
    benchmark,
    system,
    count(*) - count(is_old) as responses,
    count(is_old) as old_responses,
    median(latency_ms) filter (where is_old is null) as latency_ms,
    quantile_cont(latency_ms, 0.95) filter (where is_old is null) as latency_p95_ms,
    avg(cost) filter (where is_old is null) as cost
from by_system
group by all
