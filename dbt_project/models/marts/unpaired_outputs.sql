select
    benchmark,
    system,
    unnest(unmet::json::varchar []) as other_system,
    if(slot = 0, prompt_id, prompt_id || md5(coalesce(record ->> '$[1][2]', ''))) as prompt_id,
    record ->> 2 as category,
    record ->> 4 as extra
from {{ source('raw', 'outputs') }}
semi join {{ source('settings', 'changed_benchmarks') }} using (benchmark)
where retired_at is null and unmet is not null
