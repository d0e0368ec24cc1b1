-- Which sequences of tools are the most common?
select
    trajectory,
    count(*) as sessions,
    round(count(*) / sum(count(*)) over (), 4) as share,
    min(session_id) as example_session
from latest.sessions
where turn_count > 0
group by trajectory
order by count(*) desc, trajectory asc
limit 20
