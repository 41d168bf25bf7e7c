with groupings as (
    select
        *,
        grouped_at = max(grouped_at) over (partition by benchmark, system, other_system) as is_latest
    from {{ source('raw', 'groupings') }}
),

counts as (
    select
        grouping_id,
        theme,
        count(*)::integer as failures
    from {{ source('raw', 'item_themes') }}
    group by grouping_id, theme
),

paired as (
    select
        groupings.*,
        counts.theme,
        counts.failures,
        earlier.n as earlier_n,
        earlier.grouped_at as earlier_at,
        if(earlier.n is null, null, coalesce(earlier_counts.failures, 0)) as earlier_failures,
        groupings.grouped_at = min(groupings.grouped_at) over (partition by groupings.benchmark, counts.theme)
            as is_first,
        (counts.failures + coalesce(earlier_counts.failures, 0)) / (groupings.n + earlier.n) as pooled
    from groupings
    inner join counts on groupings.grouping_id = counts.grouping_id
    left join groupings as earlier on groupings.earlier_id = earlier.grouping_id
    left join counts as earlier_counts
        on groupings.earlier_id = earlier_counts.grouping_id and counts.theme = earlier_counts.theme
)

select
    grouping_id,
    grouped_at,
    is_latest,
    benchmark,
    judge,
    writer,
    system,
    other_system,
    criterion,
    theme,
    failures,
    failures / sum(failures) over (partition by grouping_id) as share,
    n,
    earlier_at,
    earlier_failures,
    earlier_n,
    case
        when earlier_n is null then null
        when is_first and theme != 'other' then 'new'
        -- By chance, one of eight themes passes 2.5 standard errors on about one night in twenty.
        when failures / n - earlier_failures / earlier_n > 2.5 * sqrt(pooled * (1 - pooled) * (1 / n + 1 / earlier_n))
            then 'growing'
    end as finding
from paired
