select * exclude (content_id) from {{ source('raw', 'result_cases') }}
order by result_id, position, is_other
