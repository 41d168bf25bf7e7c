with latest as (
    select * from {{ source('raw', 'groupings') }}
    qualify grouped_at = max(grouped_at) over (partition by benchmark, system, other_system)
),

items as (
    select * from {{ source('raw', 'items') }}
    where retired_at is null
)

select
    latest.benchmark,
    themes.item_id,
    latest.system,
    latest.other_system,
    themes.criterion,
    themes.theme,
    themes.reason,
    themes.reason_by
from {{ source('raw', 'item_themes') }} as themes
inner join latest using (grouping_id, benchmark)
semi join items using (benchmark, item_id, content_id)
