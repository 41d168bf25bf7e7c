with responses as (
    select
        benchmark,
        [system] as systems,
        md5(concat(prompt_id, system, '#', slot)) as response_id,
        (record -> '$[4]')::varchar as extra
    from {{ source('raw', 'outputs') }}
    where retired_at is null
    union all
    select
        benchmark,
        if(response_b is null, [coalesce(system_a, 'default')], [coalesce(system_a, 'a'), coalesce(system_b, 'b')])
            as systems,
        md5(item_id) as response_id,
        if(response_b is null, extra, null) as extra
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
