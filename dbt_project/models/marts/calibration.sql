with decided as (
    select
        *,
        greatest(probability, 1 - probability) as confidence,
        least(floor(10 * confidence + 1e-9), 9) / 10 as band
    from {{ ref('int_scored') }}
    where kind in ('protocol', 'pool', 'head') and verdict != 0
),

claimed as (
    select
        benchmark,
        judge,
        kind,
        method,
        band,
        avg(confidence) as confidence
    from decided
    group by benchmark, judge, kind, method, band
),

means as (
    {{ mean_by_prompt('decided', 'benchmark, judge, kind, method, band', 'credit') }}
)

select
    claimed.*,
    means.n,
    means.mean as accuracy,
    means.ci_low,
    means.ci_high
from claimed
inner join means using (benchmark, judge, kind, method, band)
