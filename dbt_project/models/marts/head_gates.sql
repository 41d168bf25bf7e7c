with gates as (
    select
        head_id,
        unnest(from_json(document -> 'gates', '["json"]')) as gate,
        generate_subscripts(from_json(document -> 'gates', '["json"]'), 1) as position
    from {{ ref('stg_heads') }}
)

select
    head_id,
    position,
    gate ->> 'challenger' as challenger,
    gate ->> 'holder' as holder,
    {% for figure in [
        'challenger_accuracy', 'holder_accuracy', 'gain', 'standard_error', 'selection_gain', 'calibration_gain', 'margin'
    ] -%}
        (gate ->> '{{ figure }}')::double as {{ figure }},
    {% endfor -%}
    (gate ->> 'passed')::boolean as passed,
    coalesce(gate ->> 'needed_gain', gate ->> 'standard_error')::double as needed_gain
from gates
