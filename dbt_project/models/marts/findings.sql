-- flows/messages/findings.py words the rows from the other tables, and adds them after this pass.
select
    null::varchar as benchmark,
    null::varchar as judge,
    null::varchar as topic,
    null::boolean as is_warning,
    null::varchar as finding
where false
