-- One row per thing that is true of some sessions.
with distinct_calls as (
    select
        any_value(session_id) as session_id,
        name,
        json_keys(any_value(arguments)) as argument_keys,
        bool_or(failed) as failed,
        count(arguments) > 1 as repeated
    from tool_calls
    where name is not null
    group by trace_id, name, hash(arguments)
),

call_shapes as (
    select
        name,
        argument_keys,
        failed,
        repeated,
        list(session_id) as session_ids
    from distinct_calls
    group by name, argument_keys, failed, repeated
),

agent_setups as (
    select
        system_prompt,
        if(tools_complete, tools, null) as declared_tools,
        list(session_id) as session_ids
    from agents
    group by system_prompt, declared_tools
),

-- A score fails when it is in the worse half of its scale.
poor_scores as (
    select
        scores.session_id,
        scores.evaluator,
        count(*) - count(scores.value) as unscored,
        count(scores.value) as failing
    from scores
    inner join evaluators on scores.evaluator = evaluators.evaluator
    where
        (scores.status <> 'scored' and scores.applies is not false)
        or if(evaluators.lower_is_better, -1, 1) * (2 * scores.value - evaluators.low - evaluators.high) < 0
    group by scores.session_id, scores.evaluator
),

-- Each row is some sessions, and the [kind, subject, detail] of what they share. One with no subject does not hold.
alike (session_ids, shared) as (
    select
        list(session_id),
        [['service', service, null], ['framework', framework, null]] || [['model', model, null] for model in models]
    from sessions
    group by service, framework, models
    union all
    select list(session_id), [['reference', fingerprint, null]]
    from session_references
    group by fingerprint
    union all
    select list(session_id), [['turn_unanswered', 'agent', null]]
    from numbered_sessions
    where has_unanswered_turn
    union all
    select
        list(session_id),
        [
            ['failing', if(failing > 0, evaluator, null), null],
            ['unscored', if(unscored > 0, evaluator, null), unscored::varchar]
        ]
    from poor_scores
    group by evaluator, failing, unscored
    union all
    select
        session_ids,
        [
            -- An argument's name is part of the tool's interface. A key of any other form may be the user's data.
            ['tool_used', name, array_to_string(list_sort([
                key for key in argument_keys
                if strlen(key) <= 64 and not regexp_matches(translate(key, '_-', ''), '^\d|[[:punct:][:space:]]')
            ]), ' ')],
            ['tool_failed', if(failed, name, null), null],
            ['tool_repeated', if(repeated, name, null), null]
        ]
    from call_shapes
    union all
    select
        session_ids,
        [
            ['system_prompt', short_hash(system_prompt), null],
            ['tools', to_json(list_sort([
                [tool ->> 'name', short_hash(json_normalize(json_array(tool -> 'description', tool -> 'parameters')))]
                for tool in declared_tools::json[]
            ]))::varchar, null]
        ]
    from agent_setups
),

placed as (
    select
        members.shared,
        list(numbered_sessions.place) as places
    from (select shared, unnest(session_ids) as session_id from alike) as members
    inner join numbered_sessions on members.session_id = numbered_sessions.session_id
    group by members.shared
),

grouped as (
    select
        mark,
        list_distinct(flatten(list(places))) as places
    from (select unnest(shared) as mark, places from placed)
    where mark[2] is not null
    group by mark
)

select
    mark[1] as kind,
    mark[2] as subject,
    mark[3] as detail,
    session_set(places) as places
from grouped
order by mark
