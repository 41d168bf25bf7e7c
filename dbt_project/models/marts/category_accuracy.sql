with scored as (
    select * from {{ ref('int_scored_by_split') }}
    where category is not null and kind in {{ published_kinds() }} and split in ('development', 'test', 'all')
),

figures as (
    {{ accuracy_by('scored', 'benchmark, judge, kind, method, split, category') }}
)

select * exclude (correct, wrong, tied, missing) from figures
