{{ config(materialized='fresh_view') }}

with orders as (
    select
        item_key,
        judge,
        protocol,
        {{ verdict('avg(score) filter (where x_first)') }} as verdict_xy,
        {{ verdict('avg(score) filter (where not x_first)') }} as verdict_yx
    from {{ ref('int_judgments') }}
    where not is_pointwise
    group by item_key, judge, protocol
),

by_protocol as (
    select
        item_key,
        judge,
        'protocol' as kind,
        protocol as method,
        unnest(['first_shown', 'order_dependent']) as measure,
        unnest([0.5 + (verdict_xy - verdict_yx) / 4, (verdict_xy != verdict_yx)::double]) as observed
    from orders
),

-- Over all four arrangements, the letter A falls on each response and on each place equally often.
by_arrangement as (
    select
        item_key,
        judge,
        'head' as kind,
        'orbit' as method,
        unnest(['letter_a', 'first_shown']) as measure,
        0.5 + unnest([
            sign(view_0 - 0.5) + sign(view_1 - 0.5) + sign(view_2 - 0.5) + sign(view_3 - 0.5),
            sign(view_0 - 0.5) - sign(view_1 - 0.5) + sign(view_2 - 0.5) - sign(view_3 - 0.5)
        ]) / 8 as observed
    from {{ ref('int_views') }}
)

select * from by_protocol
union all
select * from by_arrangement
