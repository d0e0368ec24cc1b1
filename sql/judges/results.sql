-- One row per score of an evaluator in a session, in the order of the conversation.
select scores.*
from scores
left join turns on scores.trace_id = turns.trace_id
left join tool_calls on scores.trace_id = tool_calls.trace_id and scores.span_id = tool_calls.span_id
where scores.evaluator = $1 and scores.session_id = $2
order by turns.turn_index, tool_calls.call_index
