with grades as (
    select
        * exclude (votes),
        -- A named annotator has one say. Votes that name none are each another's.
        unnest(if(annotator is null, votes, [list_avg(votes)])) as vote
    from {{ source('raw', 'grades') }}
    where retired_at is null
),

criteria as (
    select * from {{ source('settings', 'criteria') }}
    where not is_computed
),

labels as (
    select
        benchmark,
        grades.item_id,
        grades.content_id,
        criterion,
        criteria.scale_low is not null as is_scale,
        if(is_scale, grades.vote, (1 + nullif(sign(grades.vote - 0.5), 0)) / 2) as say,
        grades.annotator,
        grades.added_at
    from grades
    inner join criteria using (benchmark, criterion)
),

combined as (
    select
        benchmark,
        item_id,
        content_id,
        criterion,
        if(is_scale, round(avg(say), 12), (1 + nullif(sign(avg(say) - 0.5), 0)) / 2) as label,
        list_sort(list(struct_pack(annotator, label := say)) filter (where say is not null)) as votes,
        min(added_at) as labelled_at
    from labels
    group by benchmark, item_id, content_id, criterion, is_scale
),

cells as (
    select
        items.item_key,
        benchmark,
        item_id,
        content_id,
        items.split,
        items.is_old,
        items.is_replaced,
        criterion,
        samples.pairing_hash,
        combined.label,
        combined.votes,
        combined.labelled_at,
        combined.labelled_at is not null or items.has_failed as is_done,
        bool_and(is_done) over (partition by benchmark, criterion, samples.pairing_hash) as is_all_labelled
    from {{ ref('int_all_items') }} as items
    inner join criteria using (benchmark)
    inner join {{ ref('int_samples') }} as samples using (item_key)
    left join combined using (benchmark, item_id, content_id, criterion)
),

-- As in int_samples, but a sheet may be complete on one criterion and not on another.
sheets as (
    select
        cells.item_key,
        cells.criterion,
        draws.drawn_at,
        draws.is_random and draws.pairing_hash = cells.pairing_hash
        and bool_and(cells.is_done or not draws.is_random) over (
            partition by coalesce(draws.queue_id, draws.drawn_at::varchar), draws.pairing_hash, cells.criterion
            order by draws.place
        ) as is_sample
    from {{ source('raw', 'draws') }} as draws
    inner join cells using (benchmark, item_id, content_id)
),

drawn as (
    select
        item_key,
        criterion,
        min(drawn_at) as first_drawn_at,
        bool_or(is_sample) as is_sample
    from sheets
    group by item_key, criterion
)

select
    item_key,
    benchmark,
    cells.item_id,
    cells.split,
    criterion,
    cells.label,
    cells.votes,
    cells.is_replaced,
    not cells.is_old and (
        cells.is_all_labelled or coalesce(drawn.is_sample, false)
        or (vouched.benchmark is not null and cells.labelled_at < coalesce(drawn.first_drawn_at, 'infinity'))
    ) as is_random_label
from cells
left join drawn using (item_key, criterion)
left join {{ source('settings', 'random_labels') }} as vouched using (benchmark)
where getvariable('has_responses') is not false and cells.labelled_at is not null
