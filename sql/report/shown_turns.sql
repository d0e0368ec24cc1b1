-- One row per turn to show: those with a problem, then the earliest.
select trace_id
from traces
where session_id in (select unnest(getvariable('shown_sessions'))) and turn_index is not null
qualify row_number() over (
    partition by session_id
    order by list_contains(getvariable('weak_turns')::varchar[], trace_id) desc nulls last, turn_index asc
) <= getvariable('turns_shown')
