{{ config(materialized='view') }}

select * from {{ ref('int_all_items') }}
where not is_old
