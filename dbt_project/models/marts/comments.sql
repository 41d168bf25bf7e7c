select
    comments.benchmark,
    comments.item_id,
    comments.criterion,
    comments.annotator,
    comments.comment,
    comments.flipped != items.flipped as is_swapped
from {{ source('raw', 'comments') }} as comments
inner join {{ ref('stg_items') }} as items using (benchmark, item_id, content_id)
where comments.retired_at is null and not items.is_replaced
