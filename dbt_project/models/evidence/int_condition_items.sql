with conditions as (
    select * from {{ ref('int_conditions') }}
),

members as (
    select distinct
        benchmark,
        judge,
        member
    from conditions
),

asked as (
    select
        benchmark,
        judge as member,
        item_key,
        bool_and(is_skipped) as is_skipped
    from {{ ref('int_evidence') }}
    group by all
),

-- A jury that asks no expert at first has judged even the items that it spared its members.
readers as (
    select panel from {{ source('settings', 'panel_members') }}
    where reads_text
)

select distinct
    members.benchmark,
    members.judge,
    asked.item_key
from asked
inner join members using (benchmark, member)
where not asked.is_skipped or members.judge in (select readers.panel from readers)
union all
-- The baselines need no judge, so a benchmark that has none is still scored.
select
    items.benchmark,
    'none' as judge,
    items.item_key
from {{ ref('int_all_items') }} as items
anti join conditions using (benchmark)
where not items.has_failed
