-- The tables that Python hands to dbt. Signed values are in the text frame.

create schema settings;

create table settings.build (
    run_id varchar,
    built_at timestamp,
    version varchar,
    store_format integer,
    fingerprint varchar,
    benchmark_fingerprints map (varchar, varchar),
    revisions map (varchar, integer)
);

-- What this build derives. The rest stays as the last one published it.
create table settings.changed_benchmarks (benchmark varchar);
create table settings.changed_runs (run_id varchar);
create table settings.replaced_items (item_key bigint);
create table settings.published_heads (head_id varchar);
create table settings.published_items (judgments_hash varchar);

create table settings.current_experts (
    benchmark varchar,
    judge varchar,
    protocol varchar,
    expert_id varchar,
    protocol_version varchar,
    model_id varchar
);

create table settings.judges (
    judge varchar,
    model varchar,
    family varchar
);

-- Rates for a million tokens, for the calls in a span of time whose prompts are in a span of lengths.
create table settings.prices (
    judge varchar,  -- each row is for a judge or for a model, and has NULL for the other
    model varchar,
    from_time timestamp,
    until_time timestamp,
    over_tokens bigint,
    up_to_tokens bigint,
    is_own boolean,  -- the user's, and not a list price
    input_price double,
    output_price double,
    cached_price double,
    cache_write_price double
);

create table settings.criteria (
    benchmark varchar,
    criterion varchar,
    question varchar,
    scale_low integer,
    scale_high integer,
    threshold double,
    position integer,
    better varchar,
    is_computed boolean
);

create table settings.kinds (kind varchar, is_swappable boolean);

create table settings.panel_members (panel varchar, member varchar, protocol varchar, reads_text boolean);
create table settings.systems (system varchar, family varchar);
create table settings.random_labels (benchmark varchar);

create schema fitted;

create table fitted.conditions (
    benchmark varchar,
    judge varchar,
    head_id varchar,
    head_source varchar,
    chosen varchar,
    notes varchar[]
);

create table fitted.predictions (
    item_key bigint,
    judge varchar,
    kind varchar,
    method varchar,
    score double,
    probability double,
    head_id varchar,
    is_covered boolean
);

create table fitted.shares (item_key bigint, judge varchar, member varchar, protocol varchar, share double);

create table fitted.spot_checks (item_key bigint, judge varchar, criterion varchar, jury_verdict double, verdict double);

create table fitted.needs (
    benchmark varchar,
    judge varchar,
    kind varchar,
    method varchar,
    member varchar,
    protocol varchar,
    is_one_order boolean
);

create table fitted.frontier (
    benchmark varchar,
    judge varchar,
    rule varchar,
    budget double,
    experts varchar[],
    n integer,
    cost_share double,
    asked_share double,
    accuracy double,
    ci_low double,
    ci_high double,
    agreement double
);

create table fitted.rankings (
    benchmark varchar,
    judge varchar,
    kind varchar,
    method varchar,
    adjustment varchar,
    system varchar,
    n integer,
    coverage double,
    win_rate double,
    ci_low double,
    ci_high double,
    rating double,
    rating_low double,
    rating_high double,
    rating_group integer,
    note varchar
);

create table fitted.rubric_predictions (
    item_key bigint,
    criterion varchar,
    judge varchar,
    kind varchar,
    method varchar,
    value double,
    head_id varchar,
    is_yes boolean,
    is_covered boolean,
    grade double,
    is_tied boolean
);

create table fitted.rubric_leaderboard (
    benchmark varchar,
    criterion varchar,
    judge varchar,
    kind varchar,
    method varchar,
    split varchar,
    n integer,
    coverage double,
    spearman double,
    spearman_low double,
    spearman_high double,
    pearson double,
    pearson_low double,
    pearson_high double,
    rmse double,
    rmse_low double,
    rmse_high double,
    accuracy double,
    accuracy_low double,
    accuracy_high double,
    balanced_accuracy double,
    balanced_accuracy_low double,
    balanced_accuracy_high double,
    auc double,
    auc_low double,
    auc_high double,
    kappa double,
    kappa_low double,
    kappa_high double
);

create table fitted.rubric_systems (
    benchmark varchar,
    criterion varchar,
    judge varchar,
    method varchar,
    adjustment varchar,
    system varchar,
    n integer,
    coverage double,
    mean double,
    ci_low double,
    ci_high double
);

create table fitted.rubric_agreement (
    benchmark varchar,
    criterion varchar,
    judge varchar,
    n integer,
    annotators integer,
    alpha double,
    alpha_low double,
    alpha_high double,
    measure varchar,
    annotator_score double,
    judge_score double,
    gap double,
    gap_low double,
    gap_high double
);

create table fitted.findings (
    benchmark varchar,
    judge varchar,
    topic varchar,
    is_warning boolean,
    finding varchar,
    criterion varchar
);
