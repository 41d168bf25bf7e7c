with systems as (
    select * from {{ ref('system_deltas') }}
),

summaries as (
    select
        benchmark,
        judge,
        kind,
        method,
        count(*) as systems,
        count(*) filter (where is_own_family) as own_systems,
        sum(n)::bigint as n,
        stddev_samp(delta) as delta_spread,
        avg(delta) filter (where is_own_family) as own_delta,
        avg(delta) filter (where not is_own_family) as other_delta
    from systems
    group by benchmark, judge, kind, method
),

-- What each prompt adds to the error of the difference, scaled so that the difference varies as their mean does.
prompt_effects as (
    select
        benchmark,
        judge,
        kind,
        method,
        games.prompt_key,
        count(*) over (partition by benchmark, judge, kind, method)
        * sum((games.delta - systems.delta) / systems.n / case
            when systems.is_own_family then summaries.own_systems
            else summaries.own_systems - summaries.systems
        end) as effect
    from {{ ref('int_system_deltas') }} as games
    inner join systems using (benchmark, judge, kind, method, system)
    inner join summaries using (benchmark, judge, kind, method)
    group by benchmark, judge, kind, method, games.prompt_key
),

errors as (
    {{ difference_by_prompt('prompt_effects', 'benchmark, judge, kind, method', 'effect') }}
)

select
    summaries.*,
    summaries.own_delta - summaries.other_delta as self_preference,
    self_preference + errors.ci_low as ci_low,
    self_preference + errors.ci_high as ci_high
from summaries
left join errors using (benchmark, judge, kind, method)
