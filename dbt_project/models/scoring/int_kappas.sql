-- A tie counts half each way, so no method gains by tying.
with decided as (
    select * from {{ ref('int_scored_by_split') }}
    where verdict is not null
),

-- A pair counts in both orientations, which makes each side's mean 0.
margins as (
    select
        benchmark,
        judge,
        kind,
        method,
        split,
        bool_or(is_pair) as is_pair,
        avg(credit) as observed,
        avg(case when is_pair then 0 else label end) as mean_label,
        avg(case when is_pair then 0 else verdict end) as mean_verdict,
        (1 + mean_label * mean_verdict) / 2 as chance,
        (observed - chance) / nullif(1 - chance, 0) as kappa
    from decided
    group by benchmark, judge, kind, method, split
),

-- Each item's first-order effect on kappa (Fleiss, Cohen and Everitt, 1969), whose spread is kappa's.
influences as (
    select
        decided.*,
        (
            decided.credit
            - (1 - margins.kappa) * (decided.verdict * margins.mean_label + decided.label * margins.mean_verdict) / 2
        ) / (1 - margins.chance) as influence
    from decided
    inner join margins using (benchmark, judge, kind, method, split)
    where margins.kappa is not null
),

of_answers as (
    select * from influences
    where not is_pair
),

spreads as (
    {{ difference_by_prompt('of_answers', 'benchmark, judge, kind, method, split', 'influence') }}
),

agreements as (
    {{ mean_by_prompt('influences', 'benchmark, judge, kind, method, split', 'credit') }}
)

select
    benchmark,
    judge,
    kind,
    method,
    split,
    margins.kappa,
    -- Without any spread, as when every verdict is right, only the interval on the agreement says anything.
    margins.is_pair or coalesce(spreads.ci_high - spreads.mean, 0) < 1e-6 as is_from_agreement,
    least(1, greatest(-1, case
        when is_from_agreement then (agreements.ci_low - margins.chance) / (1 - margins.chance)
        else margins.kappa + spreads.ci_low - spreads.mean
    end)) as kappa_low,
    least(1, greatest(-1, case
        when is_from_agreement then (agreements.ci_high - margins.chance) / (1 - margins.chance)
        else margins.kappa + spreads.ci_high - spreads.mean
    end)) as kappa_high
from margins
left join spreads using (benchmark, judge, kind, method, split)
inner join agreements using (benchmark, judge, kind, method, split)
