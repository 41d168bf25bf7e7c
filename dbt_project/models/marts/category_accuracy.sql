with scored as (
    select
        * exclude (splits),
        unnest(list_intersect(splits, ['development', 'test', 'all'])) as split
    from {{ ref('int_scored') }}
    where category is not null and kind in {{ published_kinds() }}
),

means as (
    {{ mean_by_prompt('scored', 'benchmark, judge, kind, method, split, category', 'credit') }}
),

covered as (
    select
        benchmark,
        judge,
        kind,
        method,
        split,
        category,
        count(verdict) / count(*) as coverage
    from scored
    group by benchmark, judge, kind, method, split, category
)

select
    benchmark,
    judge,
    kind,
    method,
    split,
    category,
    means.n,
    means.mean as accuracy,
    covered.coverage,
    means.ci_low,
    means.ci_high
from means
inner join covered using (benchmark, judge, kind, method, split, category)
