select
    calls.*,
    coalesce(retries.attempts, 1) as attempts
from {{ source('raw', 'calls') }} as calls
left join {{ ref('stg_retries') }} as retries using (call_id)
where
    (retries.last_attempt is null or retries.last_attempt = calls.rowid)
    -- Of an erased call only the bill is left, which `runs` counts.
    and not starts_with(calls.call_id, 'erased-')
