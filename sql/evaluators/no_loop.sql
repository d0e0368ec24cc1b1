-- One row per turn. A loop is one tool called three times with equal arguments.
with repeats as (
    select
        trace_id,
        name,
        arguments_key,
        count(*) as calls
    from checked_calls
    where trace_id in (select trace_id from checked_turns where tool_call_count >= 3)
    group by trace_id, name, arguments_key
),

tools as (
    select
        trace_id,
        name,
        coalesce(max(calls) filter (where arguments_key is not null and name is not null), 0) as identical,
        coalesce(sum(calls) filter (where arguments_key is null or name is null), 0) as unknown
    from repeats
    group by trace_id, name
),

loops as (
    select
        trace_id,
        max(identical) as identical,
        arg_max(name, (identical, name)) as name,
        -- A call whose name or arguments were not recorded may have been one more of the same.
        coalesce(max(identical + unknown) filter (where name is not null), 0)
        + coalesce(max(unknown) filter (where name is null), 0) as possible
    from tools
    group by trace_id
)

select
    turns.session_id,
    turns.trace_id,
    -- A loop that shows counts even where calls were lost: looping until it is killed is how a turn loses spans.
    case when loops.identical >= 3 then 0 when coalesce(loops.possible, 0) < 3 and not turns.lost_calls then 1 end
        as value,
    true as applies,
    case
        when loops.identical >= 3
            then loops.name || ' was called ' || loops.identical || ' times with the same arguments.'
        when loops.possible >= 3 then 'The calls cannot be compared: their names or arguments were not recorded.'
        when turns.lost_calls then 'Some calls of the turn may not be in the archive.'
    end as explanation
from checked_turns as turns
left join loops on turns.trace_id = loops.trace_id
