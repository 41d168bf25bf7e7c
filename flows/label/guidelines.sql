-- A row for each label that both versions of the guidelines were tried on, with each one's credit from 0 to 1.
-- One that failed calls left without a verdict has no credit.
-- A verdict is the plain mean of the experts: a head would be fitted anew, and mix its luck into the change.
with asked as (
    select item_id as item_key, '' as benchmark, version as judge, *,
        read_from is not distinct from 'identical' as is_identical, x_first is null as is_pointwise
    from readings
    -- A call that got no answer says nothing of the guidelines. A reply with no verdict does.
    window cell as (partition by item_id, protocol)
    qualify count(distinct version) over cell = 2 and not bool_or(status in ('error', 'skipped')) over cell
),

predicted as (
    select item_key as item_id, judge as version, nullif(split_part(protocol, ':', 2), '') as criterion,
        avg(if(flipped, 1 - probability, probability)) as share
    from memory.evidence_of('asked') join (select distinct item_id as item_key, flipped from readings) using (item_key)
    group by all
),

labels as (
    select item_id, null as criterion, (1 + label) / 2 as label, false as is_scale, 0.5 as threshold
    from items where benchmark = $benchmark and label != 0
    union all
    select item_id, criterion, (label - coalesce(scale_low, 0)) / coalesce(scale_high - scale_low, 1),
        scale_low is not null, coalesce(threshold, 0.5)
    from rubric_labels join criteria using (benchmark, criterion) where benchmark = $benchmark and label is not null
),

credits as (
    select predicted.item_id, predicted.criterion, version, is_scale,
        coalesce(1 - abs(label - if(is_scale, share, (1 + sign(round(share - threshold, 9))) / 2)), 0) as credit
    from predicted join labels on predicted.item_id = labels.item_id and predicted.criterion is not distinct from labels.criterion
),

failed as (
    select distinct item_id, nullif(split_part(protocol, ':', 2), '') as criterion from readings where status = 'error'
),

tried as (
    select *, false as has_failed from credits
    union all by name
    select item_id, criterion, is_scale, true as has_failed from labels
    where (item_id, coalesce(criterion, '')) in (
        select (item_id, coalesce(criterion, '')) from failed
        except select (item_id, coalesce(criterion, '')) from credits
    )
),

-- Short texts, such as "Yes", stand in guidelines by chance.
known as (
    select item_id, prompt_id, split,
        bool_or(
            list_contains($looked_at::varchar[], item_id) or len(list_filter(
                [prompt, response_a, response_b, response],
                lambda text: length(trim(text)) >= 20 and contains($guidelines::varchar, left(trim(text), 80))
            )) > 0
        ) over (partition by prompt_id) as is_read
    from items where benchmark = $benchmark
)

select criterion, is_scale, split = 'test' and not is_read as is_held_out, is_read, prompt_id, has_failed,
    max(credit) filter (version = 'before') as before, max(credit) filter (version = 'after') as after
from tried join known using (item_id)
group by item_id, criterion, is_scale, split, is_read, prompt_id, has_failed
order by criterion, is_held_out desc, item_id
