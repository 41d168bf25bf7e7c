-- A failed call is no answer, whatever a judge once said of its text.
with items as (
    select * from {{ ref('int_all_items') }}
    where not has_failed
),

readings as (
    select * from {{ ref('stg_readings') }}
),

imports as (
    select * from {{ ref('stg_imports') }}
),

live as (
    select
        items.item_key,
        items.benchmark,
        items.is_identical,
        readings.judge,
        readings.protocol,
        readings.x_first,
        readings.letters,
        readings.sample,
        items.is_pair and readings.x_first is null as is_pointwise,
        readings.status,
        readings.score,
        readings.probability,
        readings.steps,
        readings.read_from,
        readings.reading_key
    from readings
    inner join items using (benchmark, content_id)
),

imported as (
    select
        items.item_key,
        items.benchmark,
        items.is_identical,
        imports.judge,
        imports.protocol,
        imports.x_first,
        imports.letters,
        imports.sample,
        imports.pointwise as is_pointwise,
        imports.status,
        imports.score,
        imports.probability,
        imports.steps,
        imports.import_key
    from imports
    inner join items using (benchmark, item_id, content_id)
),

computed as (
    select
        items.item_key,
        items.benchmark,
        items.is_identical,
        grades.judge,
        grades.protocol,
        0 as sample,
        false as is_pointwise,
        if(grades.share is null, 'error', 'ok') as status,
        2 * grades.share - 1 as score,
        grades.share as probability,
        'code' as read_from,
        grades.reason
    from {{ ref('stg_computed') }} as grades
    inner join items using (item_key)
)

select * from live
union all by name
select * from computed
union all by name
-- Where an expert has judged an item here, its imported verdicts on that item would count twice.
select imported.* from imported
anti join live using (item_key, judge, protocol)
