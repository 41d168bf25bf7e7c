with games as (
    select * from {{ ref('int_games') }}
    where other_system is not null
),

means as (
    {{ mean_by_prompt('games', 'benchmark, judge, kind, method, system, other_system', 'probability') }}
)

select
    benchmark,
    judge,
    kind,
    method,
    system,
    other_system,
    n,
    mean as win_rate,
    ci_low,
    ci_high
from means
