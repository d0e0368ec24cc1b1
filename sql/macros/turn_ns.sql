-- How long a turn took, given its row of built_traces. Event records alone do not show when it began.
create macro turn_ns(turn) as
if(is_cut_off(turn) or has_problem(turn, 'spans_missing'), null, turn.end_ns - turn.start_ns);
