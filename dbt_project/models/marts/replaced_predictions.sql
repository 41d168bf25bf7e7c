with items as (
    select * from {{ ref('int_all_items') }}
    where is_replaced
),

predictions as (
    select
        item_key,
        null as criterion,
        predictions.judge,
        predictions.kind,
        predictions.method,
        predictions.head_id,
        {{ canonical('predictions.score', 'items.sign') }} as value,
        predictions.is_covered,
        items.label * items.sign as label
    from {{ ref('int_predictions') }} as predictions
    inner join items using (item_key)
    where predictions.kind in {{ published_kinds() }}
    union all by name
    select
        predictions.*,
        labels.label
    from {{ source('fitted', 'rubric_predictions') }} as predictions
    semi join items using (item_key)
    left join {{ ref('int_rubric_labels') }} as labels using (item_key, criterion)
)

select
    items.benchmark,
    items.item_id,
    items.content_id,
    predictions.criterion,
    predictions.judge,
    predictions.kind,
    predictions.method,
    predictions.head_id,
    items.split,
    predictions.label::double as label,
    predictions.value,
    predictions.grade,
    predictions.is_tied,
    predictions.is_covered,
    texts.question_id as prompt_id,
    case when not items.is_pair then items.system_a end as system,
    texts.position,
    items.total_length as characters,
    items.length_lead,
    samples.is_picked
from predictions
inner join items using (item_key)
inner join {{ ref('stg_items') }} as texts using (item_key)
inner join {{ ref('int_samples') }} as samples using (item_key)
