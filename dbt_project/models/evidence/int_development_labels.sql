{{ config(materialized='view') }}

with labels as (
    select
        item_key,
        if(is_pair, 'preference', 'correctness') as target,
        split,
        label::double as label
    from {{ ref('int_all_items') }}
    union all
    select
        item_key,
        criterion as target,
        split,
        label
    from {{ ref('int_rubric_labels') }}
)

select
    item_key,
    target,
    label
from labels
where split != 'test' and label is not null
