-- One row per entry of the references, from JSON lines.
create temp table given_references as
with lines as (
    select
        from_json(line, '{
            "scenario_id": "varchar", "session_id": "varchar", "prompts": ["varchar"],
            "responses": [{"turn_index": "integer", "trace_id": "varchar", "text": "varchar"}],
            "expected_trajectory": ["varchar"], "assertions": ["varchar"], "fingerprint": "varchar"
        }') as entry,
        reference_id
    from unnest(string_split(?, chr(10))) with ordinality as given (line, reference_id)
    where line != ''
)

select
    reference_id,
    entry.scenario_id,
    entry.session_id,
    list_transform(entry.prompts, lambda prompt: prompt_key(prompt)) as prompt_keys,
    entry.responses,
    entry.expected_trajectory,
    entry.assertions,
    entry.fingerprint
from lines
