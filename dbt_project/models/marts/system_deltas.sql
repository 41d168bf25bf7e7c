with deltas as (
    select * from {{ ref('int_system_deltas') }}
),

rates as (
    select
        benchmark,
        judge,
        kind,
        method,
        system,
        bool_or(is_own_family) as is_own_family,
        avg(won) as win_rate,
        avg(outcome) as label_win_rate
    from deltas
    group by benchmark, judge, kind, method, system
),

means as (
    {{ difference_by_prompt('deltas', 'benchmark, judge, kind, method, system', 'delta') }}
)

select
    rates.*,
    means.n,
    means.mean as delta,
    means.ci_low,
    means.ci_high
from rates
inner join means using (benchmark, judge, kind, method, system)
