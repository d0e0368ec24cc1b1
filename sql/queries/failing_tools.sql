-- Which tools fail, and with what error?
select
    name as tool,
    count(*) as calls,
    count(*) filter (where failed) as failures,
    round(avg(failed::integer), 4) as failure_rate,
    mode(left(result, 200)) filter (where failed) as commonest_error,
    min(session_id) filter (where failed) as example_session
from latest.tool_calls
group by name
having bool_or(failed)
order by failures desc, tool asc
