with labelled as (
    select * from {{ ref('int_all_items') }}
    where label != 0
),

predictions as (
    select
        *,
        {{ verdict('score') }} as verdict
    from {{ ref('int_predictions') }}
),

oracle as (
    select
        item_key,
        predictions.judge,
        'bound' as kind,
        'oracle' as method,
        max(predictions.verdict * labelled.label) * any_value(labelled.label) as verdict
    from predictions
    inner join labelled using (item_key)
    where predictions.kind in ('protocol', 'member_protocol')
    group by item_key, predictions.judge
),

verdicts as (
    select * from predictions
    union all by name
    select * from oracle
)

select
    item_key,
    labelled.benchmark,
    verdicts.judge,
    verdicts.kind,
    verdicts.method,
    labelled.prompt_key,
    labelled.is_pair,
    labelled.category,
    case
        when labelled.split = 'test' then ['all', 'test']
        else ['all', 'development', labelled.split]
    end as splits,
    labelled.label,
    labelled.longer,
    verdicts.verdict,
    verdicts.probability,
    coalesce((1 + verdicts.verdict * labelled.label) / 2, 0) as credit
from verdicts
inner join labelled using (item_key)
