with scored as (
    select
        * exclude (splits),
        unnest(splits) as split
    from {{ ref('int_scored') }}
),

outcomes as (
    select
        benchmark,
        judge,
        kind,
        method,
        split,
        count(*) filter (where verdict = label) as correct,
        count(*) filter (where verdict = -label) as wrong,
        count(*) filter (where verdict = 0) as tied,
        count(*) filter (where verdict is null) as missing
    from scored
    group by benchmark, judge, kind, method, split
),

means as (
    {{ mean_by_prompt('scored', 'benchmark, judge, kind, method, split', 'credit') }}
)

select
    benchmark,
    judge,
    kind,
    method,
    split,
    means.n,
    outcomes.correct,
    outcomes.wrong,
    outcomes.tied,
    outcomes.missing,
    means.mean as accuracy,
    1 - outcomes.missing / means.n as coverage,
    means.ci_low,
    means.ci_high,
    kappas.kappa,
    kappas.kappa_low,
    kappas.kappa_high
from means
inner join outcomes using (benchmark, judge, kind, method, split)
left join {{ ref('int_kappas') }} as kappas using (benchmark, judge, kind, method, split)
