select * from {{ source('raw', 'results') }}
order by recorded_at
