-- Removes from published_scores those that are as the latest of the runs in `earlier_scores` had them,
-- and have nothing for a metric.
delete from published_scores
using (
    select * from earlier_scores
    where session_id in (select sessions.session_id from sessions)
    qualify row_number() over (partition by evaluator, session_id, trace_id, span_id order by run desc) = 1
) as earlier
where
    published_scores.metric_value is null
    and published_scores.evaluator = earlier.evaluator
    and published_scores.session_id = earlier.session_id
    and published_scores.trace_id is not distinct from earlier.trace_id
    and published_scores.span_id is not distinct from earlier.span_id
    and published_scores.status = earlier.status
    and round(published_scores.value, 9) is not distinct from round(earlier.value, 9)
    and published_scores.label is not distinct from earlier.label;
