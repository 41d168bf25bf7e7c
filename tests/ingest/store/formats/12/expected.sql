select benchmark, item_id, judge, method, round(score, 6) as score, round(probability, 6) as probability
from predictions
where item_id not like 'p__' and (kind = 'protocol' or (judge = 'j' and method = 'baer'))
union all
select benchmark, item_id, judge, criterion, value, null from rubric_predictions where judge = 'computed'
union all
select benchmark, null, judge, theme, failures, null from themes
union all
select null, null, judge, status, requests, null from batches
union all
select benchmark, time::date::varchar, null, null, count(*), null from items where time is not null group by all
order by all
