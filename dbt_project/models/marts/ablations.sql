select
    benchmark,
    judge,
    split,
    max(n) as n,
    max(accuracy) filter (where method = 'stack') as stack,
    max(accuracy) filter (where method = 'with_routing') as with_routing,
    max(accuracy) filter (where method = 'baer') as baer,
    max(accuracy) filter (where method = 'without_inversion') as without_inversion,
    max(accuracy) filter (where method = 'blend') as blend,
    max(accuracy) filter (where method = 'baer_paper') as baer_paper
from {{ ref('int_accuracy') }}
where kind in ('head', 'ablation') and split in ('development', 'test', 'all')
group by benchmark, judge, split
having stack is not null
