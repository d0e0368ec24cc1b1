-- How far a score is from the best on its scale, from 0 to 1. NULL on a scale with no ends.
create macro shortfall(score, low, high, lower_is_better) as
case when lower_is_better then score - low else high - score end / nullif(high - low, 0)
