{{ config(materialized='view') }}

-- Responses have a value for each criterion, and so tables of their own.
with asked as (
    select asked.* from {{ ref('int_condition_items') }} as asked
    anti join {{ source('settings', 'criteria') }} using (benchmark)
    where getvariable('has_pairs') is not false or getvariable('has_answers') is not false
),

conditions as (
    select * from {{ ref('int_conditions') }}
),

evidence as (
    select
        * exclude (judge),
        judge as member
    from {{ ref('int_evidence') }}
),

protocols as (
    select
        item_key,
        asked.judge,
        case when conditions.is_panel then 'member_protocol' else 'protocol' end as kind,
        case when conditions.is_panel then member || '/' || protocol else protocol end as method,
        evidence.preference as score,
        evidence.probability,
        evidence.preference is not null as is_covered
    from asked
    inner join conditions using (benchmark, judge)
    left join evidence using (item_key, member, protocol)
),

trivial as (
    select
        item_key,
        asked.judge,
        'baseline' as kind,
        baselines.method,
        baselines.score,
        (1 + baselines.score) / 2 as probability,
        baselines.score is not null as is_covered
    from asked
    inner join {{ ref('int_trivial_predictions') }} as baselines using (item_key)
)

select * from protocols
union all by name
select * from trivial
union all by name
select * from {{ source('fitted', 'predictions') }}
