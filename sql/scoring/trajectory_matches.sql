-- One row per session: its three trajectory matches, NULL where they cannot be told.
create temp table trajectory_matches as
with expectations as (
    select
        session_id,
        expected_trajectory as expected
    from session_references
    where expected_trajectory is not null
),

steps as (
    select
        session_id,
        turn_index,
        step,
        -- A name that was not recorded is '', which no reference can hold.
        list_sort(list(coalesce(name, ''))) as names
    from checked_calls
    semi join expectations using (session_id)
    group by session_id, turn_index, step
),

trajectories as (
    select
        session_id,
        list_transform(list_sort(list((turn_index, step, names))), lambda each: each[3]) as steps
    from steps
    group by session_id
),

pairs as (
    select
        expectations.session_id,
        expectations.expected,
        coalesce(trajectories.steps, []) as steps,
        expectations.session_id in (select session_id from checked_turns where lost_calls) as lost_calls
    from expectations
    left join trajectories using (session_id)
),

-- Trials repeat themselves, so each distinct case is worked out once.
cases as (
    select
        expected,
        steps,
        lost_calls,
        list(session_id) as session_ids,
        flatten(steps) as actual,
        list_histogram(actual) as made,
        list_contains(actual, '') as has_unnamed
    from pairs
    group by expected, steps, lost_calls
),

shortfalls as (
    select
        *,
        flatten(list_transform(
            coalesce(map_entries(list_histogram(expected)), []),
            lambda wanted: repeat([wanted.key], wanted.value::bigint - coalesce(made[wanted.key], 0)::bigint)
        )) as missing
    from cases
),

-- Each step takes the longest run of the expected calls still to come that it can supply, in any order of its own.
-- Being further along never hurts a later step, so no other choice can match more.
progress as (
    select
        *,
        list_reduce( -- noqa: PRS
            case when len(missing) = 0 then steps else [] end,
            lambda done, names: matched_after(expected, done, names),
            0::bigint
        ) as matched
    from shortfalls
),

verdicts as (
    select
        unnest(session_ids) as session_id,
        -- Lost or unnamed calls leave some outcomes certain, but to score only those would tilt the mean their way.
        not (lost_calls or has_unnamed) as is_whole,
        case when is_whole or len(expected) = 0 then len(missing) = 0 end as any_order,
        case when is_whole or len(expected) = 0 then matched = len(expected) end as in_order,
        case when is_whole then in_order and len(actual) = len(expected) end as exact_order,
        concat(
            'Expected: ' || name_list(expected) || '. Actual: ',
            name_list(list_transform(steps, lambda names: case
                when len(names) = 1 then coalesce(nullif(names[1], ''), '?')
                else '(' || name_list(list_transform(names, lambda name: coalesce(nullif(name, ''), '?'))) || ')'
            end)),
            '.',
            case when is_whole and len(missing) > 0 then ' Missing: ' || name_list(missing) || '.' end,
            case when has_unnamed then ' Names shown as ? were not recorded.' end,
            case when lost_calls then ' Some calls of the session may not be in the archive.' end
        ) as explanation
    from progress
)

select
    sessions.session_id,
    verdicts.session_id is not null as has_reference,
    case when sessions.turn_count > 0 then verdicts.exact_order end as exact_order,
    case when sessions.turn_count > 0 then verdicts.in_order end as in_order,
    case when sessions.turn_count > 0 then verdicts.any_order end as any_order,
    case
        when verdicts.session_id is null then 'No trajectory is expected of this session.'
        when sessions.turn_count = 0 then 'The archive holds no turn of this session.'
        else verdicts.explanation
    end as explanation
from sessions
left join verdicts using (session_id)
