with asked as (
    select
        asked.benchmark,
        asked.judge,
        any_value(items.kind) as kind,
        count(*) filter (where not items.is_replaced) as items,
        count(*) filter (where samples.is_labelled) as labelled
    from {{ ref('int_condition_items') }} as asked
    inner join {{ ref('int_all_items') }} as items using (item_key)
    inner join {{ ref('int_samples') }} as samples using (item_key)
    group by asked.benchmark, asked.judge
),

members as (
    select
        benchmark,
        judge,
        bool_or(is_panel) as is_panel,
        list_sort(list(distinct member)) as members
    from {{ ref('int_conditions') }}
    group by benchmark, judge
)

select
    asked.*,
    coalesce(members.is_panel, false) as is_panel,
    members.members,
    used.head_id,
    used.head_source,
    used.chosen,
    coalesce(heads.is_validated, false) as is_validated,
    used.notes || coalesce(heads.notes, []) as notes
from asked
left join members using (benchmark, judge)
left join {{ source('fitted', 'conditions') }} as used using (benchmark, judge)
left join {{ ref('stg_heads') }} as heads using (head_id)
