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
    predictions.is_yes != (criteria.better is not distinct from 'lower') as passes,
    predictions.is_covered,
    predictions.is_yes,
    predictions.grade,
    predictions.is_tied
from {{ source('fitted', 'rubric_predictions') }} as predictions
inner join {{ ref('int_all_items') }} as items using (item_key)
inner join {{ source('settings', 'criteria') }} as criteria using (benchmark, criterion)
left join {{ ref('int_rubric_labels') }} as labels using (item_key, criterion)
where getvariable('has_responses') is not false and not items.is_replaced
