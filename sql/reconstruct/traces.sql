-- built_traces: one row per trace, with its turn's columns if it is one, and the problems seen in it.
create temp table built_traces as
with identified as (
    select
        trace_key,
        arg_min(session_id, belief_rank(kind, start_ns, session_id)) as session_id,
        arg_min(conversation_id, belief_rank(kind, start_ns, conversation_id)) as conversation_id,
        min(session_hash) <> max(session_hash) as has_conflict,
        min(service) as service,
        min(log_group) as log_group,
        min(start_ns) as start_ns,
        max(end_ns) as end_ns,
        bool_or(kind = 'result') as has_results
    from (
        select
            *,
            if(session_id is null or kind = 'result', null, hash(session_id)) as session_hash
        from fields
    ) as hashed
    group by trace_key
),

usage as (
    select
        trace_key,
        count(*) filter (not is_total) as model_call_count,
        bool_or(is_total) as is_total,
        -- A sum that lacks a request would look right and be too low.
        whole_sum(input_tokens, failed) as input_tokens,
        whole_sum(output_tokens, failed) as output_tokens,
        bool_or(coalesce(input_tokens, output_tokens) is null and not failed) as lacks_tokens,
        sum(cache_read_tokens) as cache_read_tokens,
        sum(cache_write_tokens) as cache_write_tokens,
        list_sort(list(distinct model) filter (model is not null)) as models
    from built_model_calls
    group by trace_key
),

tools as (
    select
        trace_key,
        count(*) filter (failed) as failed_tool_call_count,
        list_transform(list_sort(list({ 'position': call_index, 'name': name })), lambda call: call.name) as trajectory
    from built_tool_calls
    group by trace_key
),

left_out as (
    select
        trace_key,
        list({ 'kind': kind, 'subject': scope, 'count': spans }) as problems
    from (
        select
            trace_key,
            scope,
            if(markers = '', 'other_scope', 'scope_left_out') as kind,
            count(*) as spans
        from numbered
        inner join classes using (class_key)
        where
            numbered.role = 'left_out'
            and (treatment = 'unknown' or (treatment = 'plumbing' and contains(markers, 'op=invoke')))
        group by trace_key, scope, markers = ''
    ) as each_scope
    group by trace_key
),

-- Model calls that only a client library recorded.
client_only as (
    select
        trace_key,
        [{ 'kind': 'scope_left_out', 'subject': min(scope), 'count': count(*) }] as problems
    from numbered
    inner join classes using (class_key)
    where
        numbered.role = 'left_out' and treatment = 'client' and contains(markers, 'op=chat')
        and trace_key not in (select trace_key from exchanges where has_models)
    group by trace_key
),

-- With no tool spans, calls show only in a model's output. These traces lack one whose calls would count.
unseen_calls as (
    select distinct nodes.trace_key
    from model_steps
    inner join nodes on model_steps.span_key = nodes.span_key
    left join said on model_steps.span_key = said.span_key
    where
        not nodes.failed
        and (nodes.treatment <> 'framework' or has_trait(nodes.framework, 'leaves_tools_untraced'))
        and case
            when model_steps.next_key is not null
                then said.has_output is not true or is_redacted(said.answer) or nodes.lost_newest
            when nodes.trace_key not in (select trace_key from nodes where role = 'agent')
                then said.has_output is not true
        end
        and nodes.trace_key not in (select trace_key from nodes where role = 'tool')
),

unattached as (
    select distinct entries.trace_key
    from entries
    anti join numbered on entries.span_hash = numbered.span_hash
    where entries.kind = 'content'
),

joined as (
    select
        identified.* exclude (service, start_ns, end_ns),
        exchanges.* exclude (trace_key, service, start_ns, end_ns),
        usage.* exclude (trace_key),
        tools.* exclude (trace_key),
        coalesce(exchanges.service, identified.service) as service,
        coalesce(exchanges.start_ns, identified.start_ns) as start_ns,
        coalesce(exchanges.end_ns, identified.end_ns) as end_ns,
        coalesce(identified.session_id, identified.conversation_id) as known_session_id,
        -- A chain that calls no model could be any pipeline, and a lone tool span could be a tool's own server.
        coalesce(
            exchanges.is_certain
            or (exchanges.has_chain and (known_session_id is not null or exchanges.failed or exchanges.has_tools))
            or (exchanges.lost_agent and known_session_id is not null),
            false
        ) as is_turn,
        coalesce(left_out.problems, []) || coalesce(client_only.problems, []) as scope_problems,
        unseen_calls.trace_key is not null as has_unseen_calls,
        unattached.trace_key is not null as has_unattached
    from identified
    left join exchanges on identified.trace_key = exchanges.trace_key
    left join usage on identified.trace_key = usage.trace_key
    left join tools on identified.trace_key = tools.trace_key
    left join left_out on identified.trace_key = left_out.trace_key
    left join client_only on identified.trace_key = client_only.trace_key
    left join unseen_calls on identified.trace_key = unseen_calls.trace_key
    left join unattached on identified.trace_key = unattached.trace_key
),

recorded as (
    select
        slices.slice,
        slices.trace_id,
        coalesce(known_session_id, 'trace:' || slices.trace_id) as session_id,
        is_turn,
        has_results,
        service,
        framework,
        start_ns,
        end_ns,
        user_prompt,
        response,
        prompt_source,
        response_source,
        answered,
        failed,
        error,
        nullif(model_call_count, 0)::integer as model_call_count,
        coalesce(len(trajectory), 0)::integer as tool_call_count,
        coalesce(failed_tool_call_count, 0)::integer as failed_tool_call_count,
        input_tokens::bigint as input_tokens,
        output_tokens::bigint as output_tokens,
        cache_read_tokens::bigint as cache_read_tokens,
        cache_write_tokens::bigint as cache_write_tokens,
        case
            when coalesce(input_tokens, output_tokens) is not null then if(is_total, 'agent', 'model_calls')
        end as token_source,
        models,
        trajectory,
        scope_problems || list_transform(
            list_filter(
                [
                    case
                        when not is_turn then null
                        when is_hidden then 'content_redacted'
                        when is_cut then 'content_cut'
                        when user_prompt is null and response is null and not failed then 'content_missing'
                        when answered is null and not lost_agent then 'response_missing'
                    end,
                    if(is_turn and is_spanless, 'spans_missing', null),
                    if(has_unattached and is_spanless is not true, 'content_without_span', null),
                    if(is_turn and lost_agent, 'last_spans_lost', null),
                    if(is_turn and is_torn and not lost_agent, 'parent_spans_missing', null),
                    if(is_turn and has_unseen_calls, 'tool_calls_unknown', null),
                    if(is_turn and known_session_id is null, 'session_id_missing', null),
                    if(is_turn and has_conflict, 'session_id_conflict', null),
                    if(is_turn and has_dropped, 'attributes_dropped', null),
                    if(is_turn and lacks_tokens and not has_dropped and not is_spanless, 'tokens_missing', null)
                ],
                lambda kind: kind is not null
            ),
            lambda kind: {
                'kind': kind,
                'subject': if(kind = 'content_missing', coalesce(log_group, service), service),
                'count': 1
            }
        ) as problems
    from joined
    inner join slices on joined.trace_key = slices.trace_key
)

select
    * replace (
        if(is_cut_off(recorded), null, model_call_count) as model_call_count,
        if(is_cut_off(recorded), null, input_tokens) as input_tokens,
        if(is_cut_off(recorded), null, output_tokens) as output_tokens,
        if(is_cut_off(recorded), null, cache_read_tokens) as cache_read_tokens,
        if(is_cut_off(recorded), null, cache_write_tokens) as cache_write_tokens
    )
from recorded
