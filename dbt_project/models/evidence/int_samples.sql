with items as (
    select
        item_key,
        benchmark,
        item_id,
        content_id,
        has_failed,
        is_old,
        md5_number_lower(item_id || content_id) as item_hash,
        case when is_pair then [least(system_a, system_b), greatest(system_a, system_b)] else [system_a] end as pairing
    from {{ ref('stg_items') }}
),

labels as (
    select
        benchmark,
        item_id,
        content_id,
        added_at
    from {{ source('raw', 'labels') }}
    where retired_at is null
    union all
    select
        benchmark,
        item_id,
        content_id,
        min(added_at) as added_at
    from {{ source('raw', 'grades') }}
    where retired_at is null
    group by benchmark, item_id, content_id
),

draws as (
    select
        *,
        coalesce(queue_id, drawn_at::varchar) as lot
    from {{ source('raw', 'draws') }}
),

-- Old items are a population of their own, so they are never a sample of the responses that count.
populations as (
    select
        items.*,
        labels.added_at as labelled_at,
        labels.added_at is not null or items.has_failed as is_done,
        bool_and(is_done) over whole as is_all_labelled,
        hex(bit_xor(items.item_hash) over whole) as benchmark_hash,
        hex(bit_xor(items.item_hash) over (partition by items.benchmark, items.is_old, items.pairing)) as pairing_hash
    from items
    left join labels using (benchmark, item_id, content_id)
    window whole as (partition by items.benchmark, items.is_old)
),

-- A sheet is a random sample only of the items that it was drawn from, and only if none was left out.
-- A queue is one up to the first item that was left out. A sheet's items have no place, so they all come first.
sheets as (
    select
        populations.item_key,
        draws.drawn_at,
        draws.is_random,
        draws.is_random and draws.pairing_hash = populations.pairing_hash
        and bool_and(populations.is_done or not draws.is_random)
            over (partition by draws.lot, draws.pairing_hash order by draws.place) as is_of_pairing,
        draws.is_random and draws.benchmark_hash = populations.benchmark_hash
        and bool_and(populations.is_done or not draws.is_random)
            over (partition by draws.lot order by draws.place) as is_of_benchmark
    from draws
    inner join populations using (benchmark, item_id, content_id)
),

drawn as (
    select
        item_key,
        bool_or(is_random) as is_random,
        min(drawn_at) as first_drawn_at,
        bool_or(is_of_pairing) as is_of_pairing,
        bool_or(is_of_benchmark) as is_of_benchmark
    from sheets
    group by item_key
)

select
    populations.item_key,
    populations.pairing_hash,
    populations.benchmark_hash,
    populations.labelled_at is not null as is_labelled,
    not populations.is_old and (
        populations.is_all_labelled or coalesce(drawn.is_of_benchmark, false) or (
            vouched.benchmark is not null and populations.labelled_at is not null
            and populations.labelled_at < coalesce(drawn.first_drawn_at, 'infinity')
        )
    ) as is_random_in_benchmark,
    is_random_in_benchmark or (drawn.is_of_pairing is true and not populations.is_old) as is_random_in_pairing,
    drawn.is_random is false and (populations.is_old or not populations.is_all_labelled) as is_picked
from populations
left join drawn using (item_key)
left join {{ source('settings', 'random_labels') }} as vouched using (benchmark)
