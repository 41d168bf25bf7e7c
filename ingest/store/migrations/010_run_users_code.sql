-- The grades of computed criteria. A grade may rest on any column, so it is of one row of `items`. Like `readings`,
-- this is derived: rows are replaced when their item or their expert changes.
create table computed (
    benchmark varchar not null,
    row_id varchar not null,
    content_id varchar not null,
    criterion varchar not null,
    expert_id varchar not null,
    share double,  -- 1 for Yes and 0 for No, or a share of the scale; NULL for no verdict
    reason varchar
);

-- How long a call took. NULL in earlier rows.
alter table calls add column latency_ms double;
-- JSON: all that a user's function or command returned. `reply` has the text of its response.
alter table calls add column returned varchar;

-- A hash of the `questions` that a run last had answered, and of the systems' settings.
create table asked_questions (benchmark varchar not null, questions_hash varchar not null);
-- The systems that were asked for a benchmark, and have given it no response since.
create table pending_systems (benchmark varchar not null, system varchar not null);

-- dbt_project/models/marts explains these. Earlier rows have NULL.
alter table comparisons add column unmet_gates varchar[];
alter table comparisons add column candidates integer;
alter table comparisons add column standing varchar;
alter table comparisons add column latency_ms double;
alter table comparisons add column cost double;
alter table comparisons add column other_latency_ms double;
alter table comparisons add column other_cost double;
alter table checks add column latency_ms double;
alter table checks add column cost double;
