-- Where did the agent make the same call more than once in a turn?
select session_id, turn_index, name as tool, arguments, count(*) as calls
from latest.tool_calls
where arguments is not null
group by session_id, turn_index, name, arguments
having count(*) > 1
order by calls desc, session_id asc, turn_index asc, tool asc
limit 50
