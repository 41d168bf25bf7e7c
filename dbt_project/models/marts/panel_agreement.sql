with votes as (
    select
        item_key,
        judge,
        method as member,
        {{ verdict('score') }} as verdict
    from {{ source('fitted', 'predictions') }}
    where kind = 'member_vote' and score is not null
),

meetings as (
    select
        items.benchmark,
        judge,
        items.prompt_key,
        one.member,
        other.member as other_member,
        (one.verdict = other.verdict)::double as agrees,
        (one.verdict = -nullif(items.label, 0))::integer as is_wrong,
        (other.verdict = -nullif(items.label, 0))::integer as is_other_wrong
    from votes as one
    inner join votes as other using (item_key, judge)
    inner join {{ ref('int_all_items') }} as items using (item_key)
    where
        one.member < other.member
        and (items.label is not null or not exists (
            select 1 from {{ ref('int_stopped') }} as stopped
            inner join {{ source('settings', 'panel_members') }} as members on stopped.judge = members.member
            where (stopped.benchmark, members.panel) = (items.benchmark, one.judge)
        ))
),

means as (
    {{ mean_by_prompt('meetings', 'benchmark, judge, member, other_member', 'agrees') }}
),

errors as (
    select
        benchmark,
        judge,
        member,
        other_member,
        count(is_wrong) as labelled,
        avg(is_wrong * is_other_wrong) as both_wrong,
        avg(is_wrong) * avg(is_other_wrong) as both_wrong_by_chance
    from meetings
    group by benchmark, judge, member, other_member
)

select
    benchmark,
    judge,
    member,
    other_member,
    means.n,
    means.mean as agreement,
    means.ci_low,
    means.ci_high,
    errors.labelled,
    errors.both_wrong,
    errors.both_wrong_by_chance
from means
inner join errors using (benchmark, judge, member, other_member)
