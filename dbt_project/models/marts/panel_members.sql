with scored as (
    select * from {{ ref('int_scored') }}
),

votes as (
    select
        items.benchmark,
        predictions.judge,
        predictions.method as member,
        count(predictions.score) as votes,
        count(*) - count(predictions.score) as abstentions
    from {{ source('fitted', 'predictions') }} as predictions
    inner join {{ ref('int_all_items') }} as items using (item_key)
    where predictions.kind = 'member_vote'
    group by items.benchmark, predictions.judge, predictions.method
),

alone as (
    select
        * exclude (method),
        method as member
    from {{ ref('int_accuracy') }}
    where kind = 'member_vote' and split = 'all'
),

losses as (
    select
        reduced.benchmark,
        judge,
        reduced.method as member,
        reduced.prompt_key,
        whole.credit - reduced.credit as loss
    from scored as reduced
    inner join scored as whole using (item_key, judge)
    where reduced.kind = 'without_member' and whole.kind = 'pool' and whole.method = 'vote'
),

added as (
    {{ difference_by_prompt('losses', 'benchmark, judge, member', 'loss') }}
)

select
    votes.*,
    judges.family,
    alone.n,
    alone.accuracy,
    alone.kappa,
    added.mean as adds,
    added.ci_low,
    added.ci_high
from votes
left join alone using (benchmark, judge, member)
left join added using (benchmark, judge, member)
left join {{ source('settings', 'judges') }} as judges on votes.member = judges.judge
