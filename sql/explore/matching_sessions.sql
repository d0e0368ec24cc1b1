-- One row per session that what was typed names, in the newest run that has it: by its id, the id of one of its traces,
-- or the start of its id. Only the best kind of match is kept.
with matches as (
    select run, session_id, if(session_id = getvariable('typed'), 0, 2) as distance
    from sessions
    where starts_with(session_id, getvariable('typed'))
    union all
    select run, session_id, 1 as distance
    from traces
    semi join sessions using (run, session_id)
    where trace_id = lower(getvariable('typed'))
)

select session_id, arg_max(run, list_position(getvariable('run_order'), run)) as run
from matches
where distance = (select min(best.distance) from matches as best)
group by session_id
order by session_id
limit 4
