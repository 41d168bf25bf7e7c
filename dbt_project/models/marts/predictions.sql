select
    items.benchmark,
    items.item_id,
    predictions.judge,
    predictions.kind,
    predictions.method,
    items.split,
    {{ canonical('predictions.score', 'items.sign') }} as score,
    {{ canonical_probability('predictions.probability', 'items.sign') }} as probability,
    predictions.head_id,
    predictions.is_covered
from {{ ref('int_predictions') }} as predictions
inner join {{ ref('int_all_items') }} as items using (item_key)
where predictions.kind in {{ published_kinds() }} and not items.is_replaced
