-- Why did turns fail or go unanswered?
select
    if(failed, left(error, 200), 'no answer') as cause,
    count(*) as turns,
    min(session_id) as example_session
from latest.turns
where failed or not answered
group by cause
order by count(*) desc, cause asc
limit 50
