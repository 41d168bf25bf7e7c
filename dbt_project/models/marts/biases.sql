with of_order as (
    select
        observations.* exclude (item_key),
        items.benchmark,
        items.prompt_key
    from {{ ref('int_order_observations') }} as observations
    inner join {{ ref('int_all_items') }} as items using (item_key)
    where items.label is not null or not exists (
        select 1 from {{ ref('int_stopped') }} as stopped
        where
            (stopped.benchmark, stopped.judge) = (items.benchmark, observations.judge)
            and (
                stopped.protocol = observations.method
                or (observations.kind = 'head' and stopped.protocol in ('direct', 'relabelled'))
            )
    )
),

against_labels as (
    select
        benchmark,
        judge,
        kind,
        method,
        prompt_key,
        case when is_pair then 'longer' else 'lenient' end as measure,
        (verdict - label) * coalesce(longer, 1) / 2 as observed
    from {{ ref('int_scored') }}
    where kind in ('protocol', 'pool', 'head') and longer is distinct from 0 and verdict != 0
),

measures as (
    {{ mean_by_prompt('of_order', 'benchmark, judge, kind, method, measure', 'observed') }}
    union all
    {{ difference_by_prompt('against_labels', 'benchmark, judge, kind, method, measure', 'observed') }}
)

select
    benchmark,
    judge,
    kind,
    method,
    measure,
    n,
    mean as value,
    ci_low,
    ci_high,
    case when measure in ('first_shown', 'letter_a') then 0.5 else 0 end::double as unbiased
from measures
