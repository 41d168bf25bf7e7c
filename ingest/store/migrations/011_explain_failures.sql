-- Why a label was given. One row for each annotator, and one for all comments that name none.
create table comments (
    benchmark varchar not null,
    item_id varchar not null,
    content_id varchar not null,
    criterion varchar,  -- NULL on a pair or an answer, and where it came with labels on several criteria
    annotator varchar,
    comment varchar not null,
    flipped boolean not null,  -- whether the response that its author saw first is y
    source varchar not null,
    added_at timestamp not null,
    retired_at timestamp
);
alter table votes add column comment varchar;

-- The texts that a call shows or retells, where no judgment ties it to them. It is deleted with any of them.
create table call_contents (call_id varchar not null, content_id varchar not null);

-- What a judge said when it was asked why. It counts in no verdict.
create table reasons (
    content_id varchar not null,
    terms_id varchar not null,  -- a hash of the model's name, the question and the guidelines
    judge varchar not null,
    x_first boolean,  -- NULL unless it is a pair
    reason varchar not null,
    probability double  -- of the verdict that followed it, in the text frame; NULL if none did
);
alter table result_cases add column reason_by varchar;
alter table result_cases add column is_reason_contrary boolean;

-- One use of `themes`, and the theme that it gave each failure.
create table groupings (
    grouping_id varchar not null,
    earlier_id varchar,  -- the grouping that it is set against
    benchmark varchar not null,
    judge varchar not null,
    writer varchar,
    system varchar not null,
    other_system varchar,
    criterion varchar,
    n integer not null,  -- the system's responses or meetings that have a verdict
    grouped_at timestamp not null
);
create table item_themes (
    grouping_id varchar not null,
    benchmark varchar not null,
    item_id varchar not null,
    content_id varchar not null,
    criterion varchar,
    theme varchar not null,
    reason varchar,
    reason_by varchar
);

-- Guidelines that `align` drafted, and how they did.
create table drafts (
    draft_id varchar not null,
    benchmark varchar not null,
    judge varchar not null,
    writer varchar not null,
    earlier_lines varchar[] not null,  -- the guidelines that it adds to
    lines varchar[] not null,
    fold_lines varchar[][] not null,  -- for each fold, what was drafted without its labels
    gains varchar not null,  -- JSON: a row of figures for each target
    is_helpful boolean not null,
    verdict varchar not null,
    details varchar[] not null,
    drafted_at timestamp not null
);
-- The labels that a draft rests on. The numbers run from 0 to 1, in the text frame.
create table draft_labels (
    draft_id varchar not null,
    benchmark varchar not null,
    item_id varchar not null,
    content_id varchar not null,
    criterion varchar,
    fold integer not null,
    label double not null,
    before double,  -- the verdict under the earlier guidelines
    after double,  -- and under its fold's draft
    change varchar,  -- fixed, broken, disputed or NULL
    doubt double  -- how far the judge's value is from the label, at the least
);
