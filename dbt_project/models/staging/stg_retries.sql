{{ config(materialized='table') }}

select
    call_id,
    max(rowid) as last_attempt,
    count(*) as attempts
from {{ source('raw', 'calls') }}
group by call_id
having count(*) > 1
