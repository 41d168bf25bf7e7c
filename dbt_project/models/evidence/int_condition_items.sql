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
    select distinct
        benchmark,
        judge as member,
        item_key
    from {{ ref('int_evidence') }}
    where not is_skipped
)

select distinct
    members.benchmark,
    members.judge,
    asked.item_key
from asked
inner join members using (benchmark, member)
union all
-- The baselines need no judge, so a benchmark that has none is still scored.
select
    items.benchmark,
    'none' as judge,
    items.item_key
from {{ ref('int_all_items') }} as items
anti join conditions using (benchmark)
where not items.has_failed
