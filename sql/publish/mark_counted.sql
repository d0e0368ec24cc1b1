-- Marks in published_scores the targets that had a value in `earlier_scores`.
-- CloudWatch cannot take a value back, so a second one would count the target twice.
update published_scores
set is_counted = true, metric_value = null
from earlier_scores as earlier
where
    published_scores.evaluator = earlier.evaluator
    and published_scores.session_id = earlier.session_id
    and published_scores.trace_id is not distinct from earlier.trace_id
    and published_scores.span_id is not distinct from earlier.span_id
    and earlier.value is not null;
