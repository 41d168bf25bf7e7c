{{ config(materialized='view') }}

-- No judge was asked for these ties, so they show nothing of its habits.
with unasked as (
    select
        item_key,
        judge,
        protocol
    from {{ ref('int_judgments') }}
    where read_from = 'identical'
),

evidence as (
    select evidence.* from {{ ref('int_evidence') }} as evidence
    anti join unasked using (item_key, judge, protocol)
),

views as (
    select views.* from {{ ref('int_views') }} as views
    anti join unasked
        on
            views.item_key = unasked.item_key and views.judge = unasked.judge
            and unasked.protocol in ('direct', 'relabelled')
),

orders as (
    select
        item_key,
        judge,
        protocol,
        {{ verdict('score_xy') }} as verdict_xy,
        {{ verdict('score_yx') }} as verdict_yx
    from evidence
    where getvariable('has_pairs') is not false and not is_pointwise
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
    from views
)

select * from by_protocol
union all
select * from by_arrangement
