-- Each pairing is counted from one side, and the other is its mirror image.
with games as (
    select * from {{ ref('int_games') }}
    where system < other_system
),

means as (
    {{ mean_by_prompt('games', 'benchmark, judge, kind, method, system, other_system', 'probability') }}
)

select
    means.benchmark,
    means.judge,
    means.kind,
    means.method,
    unnest([means.system, means.other_system]) as system,
    unnest([means.other_system, means.system]) as other_system,
    means.n,
    unnest([means.mean, 1 - means.mean]) as win_rate,
    unnest([means.ci_low, 1 - means.ci_high]) as ci_low,
    unnest([means.ci_high, 1 - means.ci_low]) as ci_high
from means
