with pairs as (
    select * from {{ ref('int_all_items') }}
    where is_pair
),

-- An agent's answer is the last thing that it said, and not what its tools gave back.
said as (
    select
        item_key,
        reference_answers,
        from_json(conversations -> 'response_a', '[{"role": "varchar", "content": "varchar"}]') as turns,
        case
            when turns is null then response_a
            else coalesce(list_filter(turns, lambda turn: starts_with(turn['role'], 'assistant'))[-1]['content'], '')
        end as answer
    from {{ ref('stg_items') }}
    where kind = 'answers' and len(reference_answers) > 0
),

answers as (
    select
        item_key,
        {{ normalised('answer') }} as response,
        unnest(reference_answers) as reference
    from said
),

references_normalised as (
    select
        item_key,
        response,
        {{ normalised('reference') }} as reference
    from answers
),

matches as (
    select
        item_key,
        bool_or(response = reference) as is_equal,
        bool_or(reference != '' and contains(' ' || response || ' ', ' ' || reference || ' ')) as is_contained
    from references_normalised
    group by item_key
),

gradable as (
    select
        items.item_key,
        matches.is_equal,
        matches.is_contained
    from {{ ref('int_all_items') }} as items
    left join matches using (item_key)
    where not items.is_pair
    qualify count(matches.is_equal) over (partition by items.benchmark) > 0
)

select
    item_key,
    unnest(['longer', 'shorter']) as method,
    unnest([longer, -longer])::double as score
from pairs
union all
select
    item_key,
    unnest(['exact_match', 'contains']) as method,
    (2 * unnest([is_equal, is_contained])::integer - 1)::double as score
from gradable
where getvariable('has_answers') is not false
