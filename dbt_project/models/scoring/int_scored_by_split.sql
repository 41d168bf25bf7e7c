{{ config(materialized='view') }}

select
    * exclude (splits),
    unnest(splits) as split
from {{ ref('int_scored') }}
