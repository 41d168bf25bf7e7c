-- Why a benchmark's items lack verdicts. The variables are `benchmark` and `members`.

create or replace temp view failures as
select judgments.*, calls.error
from judgments
left join judgment_calls using (judgment_id)
left join (select call_id, error from calls where error is not null) as calls using (call_id)
where
    benchmark = getvariable('benchmark') and list_contains(getvariable('members'), judge)
    and status not in ('ok', 'skipped');

create or replace temp view own_items as
select
    *,
    item_id in (select item_id from failures where status = 'too_long') as is_too_long,
    -- These failures follow from the texts, as an outage or a cap does not.
    item_id in (
        select item_id from failures
        where
            status in ('unparsed', 'cut_off', 'refused') or read_from = 'code'
            or (status = 'error' and regexp_matches(error, '^HTTP (400|413|422|451)'))
    ) as is_refused
from items
where benchmark = getvariable('benchmark') and not is_old;

-- They decide nothing. Their prompts may be unanswered now.
create or replace temp view old_items as
select *, if(name_a is null, [coalesce(system, 'default')], [name_a, name_b]) as systems
from items
where benchmark = getvariable('benchmark') and is_old;
