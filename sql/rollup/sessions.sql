-- sessions: one row per session_id with a turn or an evaluation result.
insert into sessions by name
with counted as (
    select *
    from run_traces
    qualify is_turn or (has_results and not bool_or(is_turn) over (partition by session_id))
)

select
    session_id,
    arg_min(service, (start_ns, trace_id)) as service,
    arg_min(framework, turn_index) as framework,
    list_sort(list_distinct(flatten(list(models)))) as models,
    utc(min(start_ns)) as started_at,
    utc(max(end_ns)) as ended_at,
    whole_sum(if(is_turn, duration_ns, null), false) / 1e6 as duration_ms,
    count(turn_index) as turn_count,
    count(*) filter (is_turn and failed) as failed_turn_count,
    whole_sum(model_call_count, failed is true) as model_call_count,
    sum(tool_call_count) filter (is_turn) as tool_call_count,
    sum(failed_tool_call_count) filter (is_turn) as failed_tool_call_count,
    whole_sum(input_tokens, failed is true) as input_tokens,
    whole_sum(output_tokens, failed is true) as output_tokens,
    sum(cache_read_tokens) as cache_read_tokens,
    sum(cache_write_tokens) as cache_write_tokens,
    whole_sum(cost_usd, failed is true) as cost_usd,
    flatten(list_transform(
        list_sort(list({ 'position': turn_index, 'names': trajectory }) filter (is_turn)), lambda turn: turn.names
    )) as trajectory
from counted
group by session_id
