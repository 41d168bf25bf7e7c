-- Swaps a and b in the published judgments, works out the evidence anew, and returns where the
-- preference is not negated or the instability has changed.
with swapped as (
    select
        benchmark,
        item_id,
        judge,
        protocol,
        bool_or(abs(score) = 1 and score = 2 * probability - 1)
        and bool_or(abs(score - (2 * probability - 1)) > 1e-9) as is_mixed,
        -if(is_mixed, avg(if(shown = 'ba', sign(score), null)), avg(if(shown = 'ba', score, null))) as score_ab,
        -if(is_mixed, avg(if(shown = 'ab', sign(score), null)), avg(if(shown = 'ab', score, null))) as score_ba
    from {{ ref('judgments') }}
    group by benchmark, item_id, judge, protocol
)

select evidence.*
from {{ ref('evidence') }} as evidence
inner join swapped using (benchmark, item_id, judge, protocol)
where
    evidence.preference != 0
    and (
        abs(evidence.preference + (swapped.score_ab + swapped.score_ba) / 2) > 1e-6
        or abs(evidence.instability - abs(swapped.score_ab - swapped.score_ba) / 2) > 1e-6
    )
