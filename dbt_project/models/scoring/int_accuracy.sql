with figures as (
    {{ accuracy_by(ref('int_scored_by_split'), 'benchmark, judge, kind, method, split') }}
)

select
    figures.*,
    kappas.kappa,
    kappas.kappa_low,
    kappas.kappa_high
from figures
left join {{ ref('int_kappas') }} as kappas using (benchmark, judge, kind, method, split)
