select * from {{ source('raw', 'result_slices') }}
order by result_id, position
