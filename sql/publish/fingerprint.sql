-- fingerprint: one row. Equal for runs with the same scores, whatever their names and stores.
with hashed as (
    select md5_number(json_array(evaluator, session_id, trace_id, span_id, status, round(value, 9), label)) as score
    from published_scores
)

select left(md5(coalesce(bit_xor(score), 0)::varchar), 20) as fingerprint
from hashed;
