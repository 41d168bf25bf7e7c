-- What a comparison rested on. Rows from before this format have NULL.
alter table comparisons add column reason varchar;
alter table comparisons add column basis varchar;
alter table comparisons add column slope double;
alter table comparisons add column length_ratio double;
alter table comparisons add column style_win_rate double;
alter table comparisons add column old_responses integer;
alter table comparisons add column prompts_needed integer;
alter table comparisons add column worse_slices varchar[];

-- How many of a system's current responses were not among the latest that were read.
create table leftovers (
    benchmark varchar not null,
    system varchar not null,
    responses integer not null,
    added_at timestamp not null,
    retired_at timestamp
);
