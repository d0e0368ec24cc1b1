-- Sets one additive evaluator's metric_value, for sessions that resumed, to the part that its metric has not had.
-- That is worked out by turn: a long session's first turns fall out of the lookback, and so out of its later scores.
with counted_turns as (
    select earlier_turns.*
    from earlier_turns
    inner join earlier_scores as earlier
        on earlier_turns.run = earlier.run and earlier_turns.session_id = earlier.session_id
    where
        earlier.evaluator = getvariable('evaluator')
        and earlier.value is not null
        and earlier_turns.trace_id in (select traces.trace_id from traces)
    qualify row_number() over (partition by earlier_turns.trace_id order by earlier_turns.run desc) = 1
),

-- A plain sum does: each turn is from a run that knew the session's value. If this run does not, the result is NULL.
counted as (
    select
        session_id,
        sum($measure) as value
    from counted_turns
    group by session_id
)

update published_scores
set metric_value = nullif(round(published_scores.value - coalesce((
    select counted.value from counted
    where counted.session_id = published_scores.session_id
), 0), 9), 0)
where evaluator = getvariable('evaluator') and is_counted;
