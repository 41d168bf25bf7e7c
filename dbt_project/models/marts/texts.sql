select
    text_id,
    text
from {{ source('raw', 'texts') }}
where
    getvariable('is_partial') is not true
    or text_id in (
        select unnest(messages.message['text_ids'])
        from (
            select unnest(calls.message_parts) as message
            from {{ ref('calls') }} as calls
            where getvariable('is_partial')
        ) as messages
    )
order by {{ is_long(['text']) }}
