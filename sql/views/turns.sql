select
    traces.run,
    traces.session_id,
    traces.trace_id,
    traces.turn_index,
    built.service,
    built.framework,
    utc(built.start_ns) as started_at,
    utc(built.end_ns) as ended_at,
    turn_ns(built) / 1e6 as duration_ms,
    built.user_prompt,
    built.response,
    built.prompt_source,
    built.response_source,
    built.answered,
    built.failed,
    built.error,
    built.model_call_count,
    built.tool_call_count,
    built.input_tokens,
    built.output_tokens,
    built.cache_read_tokens,
    built.cache_write_tokens,
    traces.cost_usd,
    built.token_source
from built_traces as built
inner join traces on built.trace_id = traces.trace_id and built.slice = traces.slice
where traces.turn_index is not null
