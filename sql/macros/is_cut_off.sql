-- Whether the archive lacks the end of a turn, given its row of built_traces. What was recorded is then only a part.
create macro is_cut_off(turn) as
turn.answered is not true and turn.failed is not true
and (has_problem(turn, 'last_spans_lost') or has_problem(turn, 'spans_missing'));
