-- Where two systems meet on single responses. It reads the view `responses`, whose figures run from 0 to 1.

create or replace temp view samples as
select
    *, system = getvariable('system') as is_own, count(*) over same as turns,
    row_number() over (same order by prompt, position) - 1 as turn
from responses
where system in (getvariable('system'), getvariable('other_system'))
window same as (partition by prompt_id, system);

-- As ingest/store/pairing.py has outputs meet: samples whose turns are equal, less a multiple of this step.
create or replace temp macro step(turns, other_turns) as
    if(lcm(turns, other_turns) <= 3 * greatest(turns, other_turns), gcd(turns, other_turns), greatest(turns, other_turns));

create or replace temp view scored_meetings as
select
    [one.item_id, other.item_id] as item_ids, prompt_id, one.split_id, one.time, one.category, one.extra, one.head_id,
    one.is_calibrated or other.is_calibrated as is_calibrated, one.has_score and other.has_score as has_score,
    one.is_random_label and other.is_random_label as is_random_label,
    round(0.5 + (one.grade - other.grade) / 2, 9) as verdict, 0.5 + (one.label - other.label) / 2 as outcome,
    round(0.5 + (one.probability - other.probability) / 2, 9) as probability,
    round(0.5 + (one.steady - other.steady) / 2, 9) as steady,
    [(one.characters - other.characters) / greatest(one.characters + other.characters, 1), 0, 0, 0] as style,
    one.prompt, one.response as own_response, other.response as other_response, one.is_at_fault,
    one.failure as own_failure, other.failure as other_failure
from (from samples where is_own) as one
inner join (from samples where not is_own) as other using (prompt_id)
where (one.turn - other.turn) % step(one.turns, other.turns) = 0;

create or replace temp view unmet as
select prompt_id, split_id, time, not is_own as is_at_fault, category, extra
from (select *, count(*) over (partition by prompt_id) - turns as other_turns from samples)
where other_turns = 0 or turn % step(turns, other_turns) >= other_turns;
