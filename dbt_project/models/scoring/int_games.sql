{{ config(materialized='view') }}

with items as (
    select * from {{ ref('int_items') }}
    where name_a is not null and (not is_pair or name_a != name_b) and not has_failed
),

verdicts as (
    select
        item_key,
        judge,
        kind,
        method,
        (1 + {{ verdict('score') }}) / 2 as won,
        -- A head's probabilities are drawn towards a half, so its verdicts count.
        case when kind = 'head' then won else probability end as probability
    from {{ ref('int_predictions') }}
    where kind in ('protocol', 'pool') or (kind = 'head' and method = 'baer')
    union all
    select
        item_key,
        'labels' as judge,
        'labels' as kind,
        'labels' as method,
        (1 + label) / 2 as won,
        won as probability
    from items
),

sides as (
    select
        item_key,
        benchmark,
        prompt_key,
        label,
        unnest([name_a, name_b]) as system,
        unnest([name_b, name_a]) as other_system,
        unnest([sign, -sign]) as sign
    from items
)

select
    sides.benchmark,
    sides.prompt_key,
    verdicts.judge,
    verdicts.kind,
    verdicts.method,
    sides.system,
    sides.other_system,
    {{ canonical_probability('verdicts.won', 'sides.sign') }} as won,
    {{ canonical_probability('verdicts.probability', 'sides.sign') }} as probability,
    (1 + sides.label * sides.sign) / 2 as outcome
from sides
inner join verdicts using (item_key)
where sides.system is not null and verdicts.probability is not null
