select
    outputs.benchmark,
    outputs.system,
    unnest(outputs.unmet::json::varchar[]) as other_system,
    outputs.prompt_id || if(outputs.slot = 0, '', md5(coalesce(outputs.record ->> '$[1][2]', ''))) as prompt_id,
    outputs.record ->> 2 as category,
    outputs.record ->> 4 as extra
from {{ source('raw', 'outputs') }} as outputs
semi join {{ source('settings', 'changed_benchmarks') }} using (benchmark)
where outputs.retired_at is null and outputs.unmet is not null
