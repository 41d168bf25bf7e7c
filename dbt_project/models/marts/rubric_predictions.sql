select
    items.benchmark,
    items.item_id,
    criterion,
    predictions.judge,
    predictions.kind,
    predictions.method,
    items.split,
    labels.label,
    predictions.value,
    predictions.head_id,
    predictions.passes,
    predictions.is_covered
from {{ source('fitted', 'rubric_predictions') }} as predictions
inner join {{ ref('int_items') }} as items using (item_key)
left join {{ ref('int_rubric_labels') }} as labels using (item_key, criterion)
where {{ var('has_responses', true) }}
