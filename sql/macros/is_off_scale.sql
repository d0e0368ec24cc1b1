-- True for a value that cannot be a score on this scale. A NULL end is open.
create macro is_off_scale(value, low, high) as
coalesce(not isfinite(value) or value < low or value > high, false);
