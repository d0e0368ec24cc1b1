-- judged_items: one row per scored target of an evaluator, with the short name that stands for it in a labels file.
-- The name starts with letters, so that a spreadsheet cannot take it for a number, as it does some hex ids.
create or replace temp table judged_items as
select
    'item-' || md5(concat_ws('/', session_id, trace_id, span_id))[:12] as item,
    session_id,
    trace_id,
    span_id,
    value,
    label,
    explanation,
    avg(value) over (partition by session_id) as session_value
from scores
where evaluator = getvariable('evaluator') and status = 'scored'
