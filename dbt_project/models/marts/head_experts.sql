with experts as (
    select
        head_id,
        unnest(from_json(document -> 'experts', '["json"]')) as expert
    from {{ ref('stg_heads') }}
)

select
    head_id,
    expert ->> 'judge' as member,
    expert ->> 'protocol' as protocol,
    expert ->> 'protocol_version' as protocol_version,
    (expert ->> 'needed')::boolean as is_needed,
    (expert ->> 'accuracy')::double as accuracy,
    (expert ->> 'weight')::double as weight,
    (expert ->> 'routed')::double as routed,
    (expert ->> 'inverted')::boolean as is_inverted,
    (expert ->> 'blend_weight')::double as blend_weight
from experts
