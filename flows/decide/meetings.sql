-- Views for one comparison, from the candidate's side. The variables are the names in `Question`, and `members`.

create or replace temp view chosen as
from predictions
where
    benchmark = getvariable('benchmark') and judge = getvariable('judge')
    and method in (getvariable('method'), getvariable('method') || '_stopped')
-- `pointwise` and `claims` each name a protocol and its head.
qualify rank() over (order by kind != 'head') = 1;

create or replace temp view judged as
select
    own_items.*, own.head_id, own.probability, own.kind = 'head' or own.head_id is not null as is_calibrated,
    own.score is not null as has_score,
    case when own.is_covered then if(abs(own.score) < 1e-9, 0, sign(own.score)) end as verdict,
    if(stopped.method is null, own.probability, stopped.probability) as steady
from own_items
left join (from chosen where method = getvariable('method')) as own using (item_id)
left join (from chosen where method != getvariable('method')) as stopped using (item_id);

create or replace temp view pair_meetings as
select
    [item_id] as item_ids, prompt_id, split_id, time, category, extra, head_id, is_calibrated, has_score, is_random_label,
    (1 + side * verdict) / 2 as verdict, (1 + side * label) / 2 as outcome,
    0.5 + side * (probability - 0.5) as probability, 0.5 + side * (steady - 0.5) as steady,
    list_transform(style_leads, lambda lead: side * lead) as style,
    prompt, if(side = 1, response_a, response_b) as own_response, if(side = 1, response_b, response_a) as other_response,
    -- An item is too long through the candidate if its response outgrows the other's by a twentieth of the whole.
    is_refused or (
        is_too_long and 20 * (length(own_response) - length(other_response))
            > length(concat(prompt, context, response_a, response_b))
    ) as is_at_fault,
    if(side = 1, failure_a, failure_b) as own_failure, if(side = 1, failure_b, failure_a) as other_failure
from (select *, if(name_a = getvariable('system'), 1, -1) as side from judged)
where list_sort([name_a, name_b]) = list_sort([getvariable('system'), getvariable('other_system')]);

-- A pair that has left its file is missing while one of the two still answers its prompt, in a pair with a third system.
create or replace temp view unmet_pairs as
with answering as (
    select prompt_id, list(distinct name_a) || list(distinct name_b) as names from own_items group by prompt_id
)

select distinct on (prompt_id)
    prompt_id, split_id, time, not list_contains(names, getvariable('system')) as is_at_fault, category, extra
from old_items
inner join answering using (prompt_id)
anti join pair_meetings using (prompt_id)
where
    old_sides = 'ab' and list_sort(systems) = list_sort([getvariable('system'), getvariable('other_system')])
    and list_has_any(names, systems)
order by prompt_id, item_id;

-- On answers, a system wins a prompt if it alone is correct.
create or replace temp view responses as
select
    item_id, prompt_id, split_id, time, system, category, extra, prompt, response, failure, head_id, is_calibrated, has_score,
    position, is_random_label, (1 + verdict) / 2 as grade, (1 + label) / 2 as label, probability, steady,
    0 as characters, verdict is null and (is_refused or is_too_long) as is_at_fault
from judged;
