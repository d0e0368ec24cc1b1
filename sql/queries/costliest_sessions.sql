-- Which sessions cost the most?
select session_id, round(cost_usd, 6) as cost_usd, input_tokens, output_tokens, turn_count, model_call_count
from latest.sessions
order by sessions.cost_usd desc nulls last, input_tokens + output_tokens desc nulls last, session_id asc
limit 20
