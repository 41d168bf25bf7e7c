select systems.*
from {{ source('fitted', 'rubric_systems') }} as systems
inner join {{ source('settings', 'criteria') }} as criteria using (benchmark, criterion)
order by
    benchmark, criterion, systems.judge, systems.method, systems.adjustment,
    if(criteria.better = 'lower', systems.mean, -systems.mean)
