with judgments as (
    select * from {{ ref('int_judgments') }}
    where getvariable('has_pairs') is not false and protocol in ('direct', 'relabelled') and x_first is not null
),

lettered as (
    select
        *,
        -- Scores of 1, 0 and -1 are what a judge gives that has no probabilities.
        probability not in (0, 0.5, 1) or score != 2 * probability - 1 as is_soft,
        coalesce(letters = 'AB', protocol = 'direct') as is_first_a
    from judgments
)

select
    item_key,
    benchmark,
    judge,
    -- One written verdict among them would pass for certainty.
    coalesce(bool_or(is_soft) and bool_and(is_soft or score = 0), false) as is_soft,
    avg(probability) filter (where x_first and is_first_a) as view_0,
    avg(probability) filter (where not x_first and not is_first_a) as view_1,
    avg(1 - probability) filter (where not x_first and is_first_a) as view_2,
    avg(1 - probability) filter (where x_first and not is_first_a) as view_3,
    -- The one call of a single-pass judge shows x first, unless only the other order was recorded.
    not coalesce(bool_or(x_first) filter (where protocol = 'direct'), true) as is_y_first,
    arg_min_null(score, (not x_first, sample)) filter (where protocol = 'direct') as one_order_score,
    arg_min_null(probability, (not x_first, sample)) filter (where protocol = 'direct') as one_order_probability
from lettered
group by item_key, benchmark, judge
