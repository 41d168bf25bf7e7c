-- Views of one criterion, with values and labels as goodness: from 0 at the worst end to 1 at the best.
-- The variables are the names in `Question`, and `is_lower_better`.

create or replace temp macro goodness(value, low, high) as
    if(getvariable('is_lower_better'), coalesce(high, 1) - value, value - coalesce(low, 0)) / coalesce(high - low, 1);

-- Every benchmark is here, as a lender's labels may have to measure the judge.
create or replace temp view valued as
select
    benchmark, item_id, head_id, is_random_label is true as is_random_label,
    if(is_covered, if(is_tied, 0, goodness(grade, scale_low, scale_high)), null) as grade,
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

-- What may measure the judge: replaced responses too. `is_earlier` parts those that were there with a system's old
-- or replaced ones from those that came after them.
create or replace temp view measuring as
with given as (
    select benchmark, head_id, grade, value, valued.label, prompt_id, system, position, is_picked, is_old,
        length(response) as characters
    from valued
    inner join items using (benchmark, item_id)
    union all
    select
        benchmark, head_id, if(is_covered, if(is_tied, 0, goodness(grade, scale_low, scale_high)), null) as grade,
        if(is_covered, goodness(value, scale_low, scale_high), null) as value,
        goodness(label, scale_low, scale_high) as label, prompt_id, system, replaced.position, is_picked,
        true as is_old, characters
    from replaced_predictions as replaced
    inner join criteria using (benchmark, criterion)
    where criterion = getvariable('criterion') and judge = getvariable('judge') and method = getvariable('method')
    qualify rank() over (partition by benchmark order by kind != 'head') = 1
)

select
    *,
    is_old or (
        position <= coalesce(max(position) filter (is_old) over (partition by benchmark, system), 0)
        and not bool_or(is_old) over (partition by benchmark, system, prompt_id)
    ) as is_earlier
from given;

create or replace temp view graded as
select
    item_id, prompt_id, split_id, time, position, coalesce(system, 'default') as system, category, extra, prompt, response,
    failure, head_id, grade, value, valued.label, valued.is_random_label is true as is_random_label,
    value is null and (is_refused or is_too_long) as is_at_fault
from own_items
left join valued using (benchmark, item_id);

create or replace temp view responses as
select
    *, true as is_calibrated, grade is not null as has_score, value as probability, value as steady,
    length(response) as characters
from graded;
