-- A file of requests that a provider answers within a day. The row is written before anything is sent, and each id as
-- soon as it is known, so that a later run can tell how far a killed one got.
create table batches (
    batch_id varchar not null,
    run_id varchar not null,
    judge varchar not null,
    model_id varchar not null,
    requests integer not null,
    tokens bigint not null,  -- about so many are in its prompts
    queued_tokens bigint not null,  -- and in those of all the model's open batches, with this one
    max_cost double,  -- NULL without a price
    submitted_at timestamp not null,
    input_file_id varchar,
    provider_id varchar,
    status varchar,  -- the provider's, when it was last asked
    message varchar,
    output_file_id varchar,
    error_file_id varchar,
    answered integer not null,
    collected_at timestamp,
    has_files boolean not null  -- the provider may still hold some of ours
);
-- The calls that batches have not finished. A row goes in the transaction that stores its call.
create table batch_requests (
    batch_id varchar,  -- NULL between two of the call's requests
    call_id varchar not null,
    content_id varchar not null,
    request varchar not null,  -- JSON
    answers varchar not null  -- JSON: the status and the body of each earlier answer
);
-- The benchmarks whose last run left verdicts to a batch. Their systems are not asked afresh.
create table waiting_benchmarks (benchmark varchar not null, since timestamp not null);
alter table calls add column batch_id varchar;  -- the batch that finished it, at half the price

-- Derived from `extra`, in UTC. NULL if the item has no time that can be read.
alter table items add column time timestamp;

-- dbt_project/models/marts explains these. Earlier rows have NULL.
alter table comparisons add column prompts_left_out integer;
alter table checks add column prompts_left_out integer;
alter table result_slices add column is_drop boolean;
alter table runs add column benchmarks varchar[];
alter table runs add column judges varchar[];
