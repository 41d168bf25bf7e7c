with accuracy as (
    select * from {{ ref('int_accuracy') }}
    where split in ('development', 'test', 'all')
),

scored as (
    select * from {{ ref('int_scored_by_split') }}
),

strongest as (
    select * from accuracy
    where kind in ('baseline', 'pool', 'protocol', 'member_protocol')
    qualify row_number() over (partition by benchmark, judge, split order by accuracy desc, kind, method) = 1
),

rivals as (
    select scored.*
    from scored
    inner join strongest using (benchmark, judge, split, kind, method)
),

leads as (
    select
        scored.*,
        scored.credit - rivals.credit as lead
    from scored
    inner join rivals using (item_key, judge, split)
    where scored.kind = 'head'
),

means as (
    {{ difference_by_prompt('leads', 'benchmark, judge, method, split', 'lead') }}
)

select
    benchmark,
    judge,
    means.method,
    split,
    means.n,
    strongest.accuracy + means.mean as accuracy,
    strongest.method as rival,
    strongest.accuracy as rival_accuracy,
    means.mean as gain,
    means.ci_low,
    means.ci_high,
    means.p_value,
    coalesce(means.ci_low > 0 or means.ci_high < 0, false) as is_significant
from means
inner join strongest using (benchmark, judge, split)
