-- traces: one row per trace that the run keeps.
insert into traces by name
select
    session_id,
    trace_id,
    turn_index,
    cost_usd,
    slice
from run_traces
