select
    batches.batch_id,
    batches.run_id,
    batches.judge,
    batches.provider_id,
    coalesce(batches.status, 'unsent') as status,
    batches.requests,
    batches.answered,
    batches.max_cost,
    batches.submitted_at,
    batches.collected_at,
    batches.message
from {{ source('raw', 'batches') }} as batches
order by batches.submitted_at
