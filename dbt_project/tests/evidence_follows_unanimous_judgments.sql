-- Where every published judgment favours one side, so does the evidence. Each table turns to the file's a and b
-- by itself, so this fails if one of them does not.
with unanimous as (
    select
        benchmark,
        item_id,
        judge,
        protocol,
        sign(min(score)) as side
    from {{ ref('judgments') }}
    group by benchmark, item_id, judge, protocol
    having min(score) > 0 or max(score) < 0
)

select evidence.*
from {{ ref('evidence') }} as evidence
inner join unanimous using (benchmark, item_id, judge, protocol)
where sign(evidence.preference) = -unanimous.side
