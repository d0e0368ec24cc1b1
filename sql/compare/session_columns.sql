-- One row: each column is a JSON list with an entry for every session, in order.
with first_prompts as (
    select
        session_id,
        short_hash(user_prompt) as prompt
    from turns
    where turn_index = 0
),

gathered as (
    select
        list_sort(list({
            'session_id': sessions.session_id,
            'scenario': sessions.scenario_id,
            'prompt': first_prompts.prompt,
            'turns': sessions.turn_count,
            'latency_ms': round(sessions.duration_ms, 3),
            'tokens': sessions.input_tokens + sessions.output_tokens,
            'cost_usd': round(sessions.cost_usd, 9)
        })) as entries
    from sessions
    left join first_prompts on sessions.session_id = first_prompts.session_id
)

select
    to_json([entry.session_id for entry in entries]) as session_id,
    to_json([entry.scenario for entry in entries]) as scenario,
    to_json([entry.prompt for entry in entries]) as prompt,
    to_json([entry.turns for entry in entries]) as turns,
    to_json([entry.latency_ms for entry in entries]) as latency_ms,
    to_json([entry.tokens for entry in entries]) as tokens,
    to_json([entry.cost_usd for entry in entries]) as cost_usd
from gathered
