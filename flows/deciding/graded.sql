-- Views of one criterion, with values and labels as goodness: from 0 at the worst end to 1 at the best.
-- The variables are the names in `Question`, and `is_lower_better`.

create or replace temp macro goodness(value, low, high) as
    if(getvariable('is_lower_better'), coalesce(high, 1) - value, value - coalesce(low, 0)) / coalesce(high - low, 1);

-- Every benchmark is here, as a lender's labels may have to measure the judge.
create or replace temp view valued as
select
    benchmark, item_id, head_id, goodness(is_yes::double, 0, 1) as passes, is_random_label is true as is_random_label,
    if(is_covered, goodness(value, scale_low, scale_high), null) as value,
    goodness(rubric_labels.label, scale_low, scale_high) as label
from (
    from rubric_predictions
    where criterion = getvariable('criterion') and judge = getvariable('judge') and method = getvariable('method')
    qualify rank() over (partition by benchmark order by kind != 'head') = 1
) as chosen
full join (from rubric_labels where criterion = getvariable('criterion')) as rubric_labels
    using (benchmark, item_id, criterion)
inner join criteria using (benchmark, criterion);

create or replace temp view graded as
select
    item_id, prompt_id, coalesce(system, 'default') as system, category, extra, prompt, response, head_id, value, passes,
    valued.label, valued.is_random_label is true as is_random_label,
    value is null and (is_refused or is_too_long) as is_at_fault
from own_items
left join valued using (benchmark, item_id);

-- A system's responses to one prompt count as their mean.
create or replace temp view rubric_meetings as
with answers as (
    select
        prompt_id, system, list(item_id order by value, item_id) as item_ids, min(category) as category,
        min(extra) as extra, min(head_id) as head_id, min(prompt) as prompt, bool_or(is_at_fault) as is_at_fault,
        first(response order by value, item_id) as response, avg(length(response)) as characters,
        if(count(value) = count(*), avg(value), null) as value,
        bool_or(is_random_label) as is_random_label, coalesce(avg(label) filter (is_random_label), avg(label)) as label
    from graded
    group by prompt_id, system
)
select
    one.item_ids || other.item_ids as item_ids, prompt_id, one.category, one.extra, one.head_id, true as is_calibrated,
    round(0.5 + (one.value - other.value) / 2, 9) as verdict, 0.5 + (one.label - other.label) / 2 as outcome,
    verdict is not null as has_score, one.is_random_label and other.is_random_label as is_random_label,
    verdict as probability, verdict as steady,
    [(one.characters - other.characters) / greatest(one.characters + other.characters, 1), 0, 0, 0] as style,
    one.prompt, one.response as own_response, other.response as other_response, one.is_at_fault
from answers as one
inner join answers as other using (prompt_id)
where one.system = getvariable('system') and other.system = getvariable('other_system');
