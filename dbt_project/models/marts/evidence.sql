select
    items.benchmark,
    items.item_id,
    evidence.judge,
    evidence.protocol,
    {{ canonical('evidence.preference', 'items.sign') }} as preference,
    evidence.instability,
    evidence.strength,
    {{ canonical('evidence.damped', 'items.sign') }} as damped,
    {{ canonical_probability('evidence.probability', 'items.sign') }} as probability,
    evidence.is_skipped
from {{ ref('int_evidence') }} as evidence
inner join {{ ref('int_changed_items') }} as items using (item_key)
