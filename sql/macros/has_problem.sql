-- Whether a row of built_traces has a problem of this kind.
create macro has_problem(turn, kind) as
list_contains(list_transform(turn.problems, lambda problem: problem.kind), kind);
