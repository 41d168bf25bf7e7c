with games as (
    select * from {{ ref('int_games') }}
    where judge != 'labels' and outcome is not null
),

-- A judge or a system with no family in the settings is a family of its own name.
judge_families as (
    select
        conditions.benchmark,
        conditions.judge,
        list(distinct coalesce(judges.family, conditions.member)) as families
    from {{ ref('int_conditions') }} as conditions
    left join {{ source('settings', 'judges') }} as judges on conditions.member = judges.judge
    group by conditions.benchmark, conditions.judge
)

select
    games.*,
    -- An unsure judge's probabilities would flatter every weak system, so its verdicts count.
    games.won - games.outcome as delta,
    list_contains(judge_families.families, coalesce(systems.family, judges.family, games.system)) as is_own_family
from games
inner join judge_families using (benchmark, judge)
left join {{ source('settings', 'systems') }} as systems using (system)
left join {{ source('settings', 'judges') }} as judges on games.system = judges.judge
