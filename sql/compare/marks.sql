-- One row per thing that is true of some sessions, as JSON: [kind, subject, detail, sessions].
with distinct_calls as materialized (
    select
        session_id,
        name,
        array_to_string(json_keys(any_value(arguments)), chr(31)) as argument_keys,
        bool_or(failed) as failed,
        count(arguments) > 1 as repeated
    from tool_calls
    where name is not null
    group by session_id, trace_id, name, hash(arguments)
),

-- An argument's name is part of the tool's interface. A key that looks like anything else may be the user's data.
argument_names as (
    select
        argument_keys,
        array_to_string(
            list_sort([key for key in string_split(argument_keys, chr(31)) if key ~ '[\pL_][\pL\pN_-]{0,63}']), ' '
        ) as names
    from (select distinct argument_keys from distinct_calls)
),

agent_setups as materialized (
    select
        system_prompt,
        if(tools_complete, tools, null) as tools,
        list(session_id) as session_ids
    from agents
    group by all
),

hashed_setups as materialized (
    select
        short_hash(system_prompt) as system_prompt,
        to_json(list_sort([
            [tool ->> 'name', short_hash(json_normalize(json_array(tool -> 'description', tool -> 'parameters')))]
            for tool in tools::json[]
        ]))::varchar as tools,
        session_ids
    from agent_setups
),

-- A score fails when it is in the worse half of its scale.
poor_scores as materialized (
    select
        scores.session_id,
        scores.evaluator,
        count(*) filter (where scores.value is null) as unscored,
        count(scores.value) as failing
    from scores
    inner join evaluators on scores.evaluator = evaluators.evaluator
    where
        (scores.status <> 'scored' and scores.applies is not false)
        or if(evaluators.lower_is_better, -1, 1) * (2 * scores.value - evaluators.low - evaluators.high) < 0
    group by scores.session_id, scores.evaluator
),

marked (session_id, kind, subject, detail) as (
    select session_id, 'service', service, null::varchar from sessions
    union all
    select session_id, 'framework', framework, null from sessions
    union all
    select session_id, 'model', unnest(models), null from sessions
    union all
    select session_id, 'reference', fingerprint, null from session_references
    union all
    select unnest(session_ids), 'system_prompt', system_prompt, null from hashed_setups
    union all
    select unnest(session_ids), 'tools', tools, null from hashed_setups
    union all
    select distinct_calls.session_id, 'tool_used', distinct_calls.name, argument_names.names
    from distinct_calls
    left join argument_names on distinct_calls.argument_keys = argument_names.argument_keys
    union all
    select session_id, 'tool_failed', name, null from distinct_calls where failed
    union all
    select session_id, 'tool_repeated', name, null from distinct_calls where repeated
    union all
    select session_id, 'turn_unanswered', 'agent', null from turns where failed or not answered
    union all
    select session_id, 'failing', evaluator, null from poor_scores where failing > 0
    union all
    select session_id, 'unscored', evaluator, unscored::varchar from poor_scores where unscored > 0
),

grouped as (
    select
        marked.kind,
        marked.subject,
        marked.detail,
        list_distinct(list(numbered_sessions.place)) as places
    from marked
    inner join numbered_sessions on marked.session_id = numbered_sessions.session_id
    where marked.subject is not null
    group by marked.kind, marked.subject, marked.detail
)

select json_array(kind, subject, detail, session_set(places)) as mark
from grouped
order by kind, subject, detail
