select
    benchmark,
    item_id,
    criterion,
    label,
    votes,
    is_random_label
from {{ ref('int_rubric_labels') }}
where not is_replaced
