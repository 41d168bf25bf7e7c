-- flows/query/audit.py derives the rows from the other tables, and they are added after this pass.
select
    null::varchar as benchmark,
    null::varchar as judge,
    null::varchar as topic,
    null::boolean as is_warning,
    null::varchar as finding,
    null::varchar as criterion
where false
