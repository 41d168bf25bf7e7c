-- Why a response is no answer. An item that has such a response is never judged.
alter table items add column failure_a varchar;
alter table items add column failure_b varchar;

-- A system may have several outputs under one prompt_id: for several documents, or as repeated samples.
alter table outputs add column slot integer default 0;

-- The columns below are derived, and are kept up to date in place. ingest/prompts.py says what one prompt is.
alter table items add column opening_id varchar;  -- shared by all items that may be one prompt
alter table items add column question_id varchar;  -- the prompt that it counts as; NULL for its prompt_id
alter table items add column split_id varchar;  -- what its split and `sample` are drawn by; NULL for its prompt_id
alter table outputs add column unmet varchar;  -- JSON: the systems that had no output to meet it; NULL for none

-- An earlier release stored the row, and no file has been read to the same texts since.
alter table items add column is_inherited boolean default true;
alter table items alter column is_inherited drop default;
alter table outputs add column is_inherited boolean default true;
alter table outputs alter column is_inherited drop default;

-- The files that have given a benchmark its responses, as they were when last read. `source` is the path from the
-- project's folder.
create table source_files (
    benchmark varchar not null,
    file_id varchar not null,
    name_id varchar not null,
    source varchar not null,
    is_in_settings boolean not null,
    written_at timestamp,
    read_at timestamp  -- when its batch of files came
);
alter table items add column file_id varchar;  -- derived: the file that it came from; NULL for none
alter table outputs add column file_id varchar;

-- The items and outputs that are no longer in that file. It takes the place of `leftovers`, which is not written now.
create table old_responses (
    benchmark varchar not null,
    response_id varchar not null,  -- hash of an item's id, or of an output's key
    added_at timestamp not null,
    retired_at timestamp
);
alter table items add column old_sides varchar;  -- derived: 'a', 'b' or 'ab'; NULL if no response is old

-- How many responses failed, and 'lower' where that end of the criterion was the good one. Earlier rows have NULL.
alter table comparisons add column failures integer;
alter table comparisons add column other_failures integer;
alter table comparisons add column better varchar;
alter table checks add column failures integer;
alter table checks add column better varchar;

-- Which look at a growing set of labels a `--require` gate was. NULL without such a gate, or without labels.
alter table comparisons add column look integer;
alter table checks add column look integer;

-- When the oldest file with the system's responses was last written. Earlier rows have NULL.
alter table comparisons add column files_written_at timestamp;
alter table comparisons add column other_files_written_at timestamp;
alter table checks add column files_written_at timestamp;

-- What a call cost when it was made, over all its requests. NULL without a price, and in earlier rows.
alter table calls add column cost double;
alter table calls add column is_cost_reported boolean;  -- by the provider, rather than worked out from a price
alter table calls add column cache_write_tokens integer;  -- among prompt_tokens
alter table calls add column lost_cached_tokens integer;  -- among lost_prompt_tokens, as is the next
alter table calls add column lost_cache_write_tokens integer;

-- The reply's own `model`. NULL where it had none, for a local model, and in earlier rows.
alter table calls add column served_model varchar;

-- The served models that the user has taken to be one judge, with `run --accept-model`.
create table accepted_models (
    model_id varchar not null,
    served_model varchar not null,
    accepted_at timestamp not null
);

-- A model whose calls are stored under another id than its settings give.
create table model_aliases (
    model_id varchar not null,  -- by the settings
    options varchar not null  -- JSON: the engine's options in the id that the calls have
);

-- The protocol goes on counting at the effort `standard`, until its expert changes.
alter table assignments add column is_pinned boolean;

-- A benchmark gets a row whenever what its answers rest on changes. ingest/store/revisions.py says what is hashed.
create table revisions (
    benchmark varchar not null,
    number integer not null,
    rows_hash varchar,
    terms_hash varchar,
    is_published boolean not null
);
alter table runs add column published_at timestamp;  -- when its last build was; NULL for none, and in earlier rows

-- Each benchmark's `files` setting, as a run last read it.
create table settings_files (
    benchmark varchar not null,
    files varchar[] not null,
    listing_hash varchar,  -- of their paths, sizes and times; NULL once the benchmark has left the settings
    reading_hash varchar  -- of all that the reading depended on; NULL if they must be read again
);

-- Hashes of the paths that commands have taken rows from. No output may replace such a file.
create table given_files (path_id varchar not null);

-- An answer is recorded whole: its figures in `comparisons` or `checks`, and the rest here. dbt_project/models/marts
-- explains the columns. Figures are not kept as JSON, in which `erase` could blank some of a number.
create table results (
    result_id varchar not null,
    recorded_at timestamp not null,
    benchmark varchar not null,
    judge varchar not null,
    method varchar not null,
    system varchar not null,
    other_system varchar,
    criterion varchar,
    slice_by varchar,
    settings varchar not null,  -- JSON
    revision bigint,
    verdict varchar not null,
    reason varchar not null,
    details varchar[] not null,
    next_step varchar,
    is_favourable boolean
);
create table result_slices (
    result_id varchar not null,
    position integer not null,
    criterion varchar,
    slice varchar not null,
    n integer not null,
    wins integer,
    ties integer,
    losses integer,
    missing integer not null,
    win_rate double,
    mean double,
    ci_low double,
    ci_high double,
    finding varchar
);
-- By its content_id, a row goes with its item when that is erased or expires.
create table result_cases (
    result_id varchar not null,
    position integer not null,
    is_other boolean not null,
    benchmark varchar not null,
    item_id varchar not null,
    content_id varchar not null,
    criterion varchar,
    category varchar,
    probability double,
    by_label boolean,
    value double,
    prompt varchar,
    response varchar,
    reason varchar
);

-- Earlier answers have their figures and their gate. They kept no verdict, so it is put together from those.
insert into results by name
select
    comparison_id as result_id, compared_at as recorded_at, benchmark, judge, method, system, other_system, criterion,
    json_object('criteria', json_object(), 'flags', json_object(
        'require_better', coalesce(starts_with(gate, 'better'), false),
        'require_no_worse', try_cast(regexp_extract(gate, 'no worse by ([^,]+)', 1) as double),
        'fail_if_worse', coalesce(contains(gate, 'not surely worse'), false),
        'min_coverage', try_cast(regexp_extract(gate, 'coverage of ([^,]+)', 1) as double),
        'at_equal_style', adjustment = 'style'
    )) as settings,
    coalesce(
        'Gate (' || gate || '): ' || if(passed, 'met.', 'NOT met.'),
        format('{} won {:.1f}% against {}.', system, 100 * win_rate, other_system),
        'No item had a verdict.'
    ) as verdict,
    coalesce(
        reason, format('The win rate was {:.1f}% (95% interval {:.1f}% to {:.1f}%).', 100 * win_rate, 100 * ci_low, 100 * ci_high), ''
    ) as reason,
    [
        format('{} against {} on {}, by {} ({})', system, other_system, benchmark, judge, method),
        format('Of {:,} items: {:,} wins, {:,} ties, {:,} losses, {:,} missing.', n, wins, ties, losses, missing)
    ] as details,
    passed as is_favourable
from comparisons;
insert into results by name
select
    check_id as result_id, checked_at as recorded_at, benchmark, judge, method, system,
    json_object('criteria', json_object(), 'flags', json_object(
        'marks', coalesce(to_json(map_from_entries(list((criterion, mark)) filter (mark is not null))), json_object())
    )) as settings,
    coalesce(
        'Gate (' || string_agg(concat_ws('=', criterion, mark), ', ' order by criterion) || '): '
        || case passed when true then 'met.' when false then 'NOT met.' end,
        system || ' was checked on ' || string_agg(criterion, ', ' order by criterion) || '.'
    ) as verdict,
    coalesce(string_agg(reason, ' ' order by criterion) filter (is_met is not distinct from passed), '') as reason,
    [format('{} on {}, by {} ({}): {:,} responses', system, benchmark, judge, method, max(n))] as details,
    passed as is_favourable
from checks
group by check_id, checked_at, benchmark, judge, method, system, passed;
