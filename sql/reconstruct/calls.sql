-- emptied_calls: one row per call whose arguments may have been emptied, with those in the next history that holds it.
create temp table emptied_calls as
select
    asked.span_key,
    asked.call_id,
    arg_min(history.value, (history.span_key, -history.message_index, -history.part_index)) as arguments
from parts as asked
inner join nodes on asked.span_key = nodes.span_key
left join (
    select
        parts.*,
        model_steps.context_key
    from parts
    inner join model_steps on parts.span_key = model_steps.span_key
    where parts.kind = 'call' and parts.direction = 'input'
) as history
    on nodes.context_key = history.context_key and asked.call_id = history.call_id and asked.name = history.name
    and asked.span_key < history.span_key
where
    asked.kind = 'call' and asked.direction = 'output' and asked.value = '{}'
    and has_trait(nodes.framework, 'empties_arguments')
group by asked.span_key, asked.call_id;

-- calls: one row per tool call, joining its span, the model's request and the result replayed to the model.
-- A request that has no span is a call too, if the agent went on from it.
create temp table calls as
with requests as (
    select
        row_number() over (order by parts.span_key, parts.message_index, parts.part_index) as request_key,
        parts.span_key as model_key,
        model_steps.context_key,
        model_steps.next_key,
        model_steps.span_count,
        parts.call_id,
        parts.name,
        case
            when emptied_calls.span_key is not null and parts.value = '{}' then emptied_calls.arguments
            -- OpenLLMetry wraps arguments that are not JSON.
            when parts.value ^@ '{"_raw":' then coalesce(try(parts.value ->> '_raw'), parts.value)
            else parts.value
        end as arguments,
        count(*) over (partition by parts.span_key) as request_count,
        row_number() over (
            partition by parts.span_key order by parts.message_index desc, parts.part_index desc
        ) as place_from_end
    from parts
    inner join model_steps on parts.span_key = model_steps.span_key
    left join emptied_calls on parts.span_key = emptied_calls.span_key and parts.call_id = emptied_calls.call_id
    where parts.kind = 'call' and parts.direction = 'output'
),

by_id as (
    select
        tool_spans.span_key,
        max(requests.request_key) as request_key
    from tool_spans
    inner join requests on tool_spans.context_key = requests.context_key and tool_spans.call_id = requests.call_id
    where requests.model_key <= tool_spans.model_key and coalesce(tool_spans.name = requests.name, true)
    group by tool_spans.span_key
    -- An id that a model uses twice says nothing.
    qualify count(*) over (partition by max(requests.request_key)) = 1
),

spans_left as (
    select
        span_key,
        model_key,
        name,
        row_number() over (partition by model_key, name order by span_key) as occurrence
    from tool_spans
    anti join by_id using (span_key)
),

requests_left as (
    select
        request_key,
        model_key,
        name,
        row_number() over (partition by model_key, name order by request_key) as occurrence,
        count(*) over (partition by model_key, name) as namesakes,
        request_count
    from requests
    anti join by_id using (request_key)
),

matches as (
    select
        span_key,
        request_key,
        true as is_certain
    from by_id
    union all
    select
        spans_left.span_key,
        requests_left.request_key,
        requests_left.namesakes = 1 as is_certain
    from spans_left
    inner join requests_left
        on spans_left.model_key = requests_left.model_key and spans_left.occurrence = requests_left.occurrence
    where coalesce(spans_left.name = requests_left.name, requests_left.request_count = 1)
),

traced as (
    select distinct trace_key from nodes
    where role in ('agent', 'tool') and not is_stand_in
),

unexecuted as (
    select requests.request_key
    from requests
    inner join nodes on requests.model_key = nodes.span_key
    anti join matches on requests.request_key = matches.request_key
    left join traced on nodes.trace_key = traced.trace_key
    where
        requests.request_count > requests.span_count
        and (requests.next_key is not null or traced.trace_key is null)
),

paired as (
    select
        tool_spans.span_key,
        matches.request_key,
        matches.is_certain
    from tool_spans
    left join matches on tool_spans.span_key = matches.span_key
    union all
    select
        null as span_key,
        request_key,
        true as is_certain
    from unexecuted
),

joined as (
    select
        paired.span_key,
        paired.request_key,
        coalesce(requests.model_key, tool_spans.model_key) as model_key,
        coalesce(tool_spans.context_key, requests.context_key) as context_key,
        coalesce(requests.name, tool_spans.name) as name,
        coalesce(requests.call_id, tool_spans.call_id) as call_id,
        -- What the model wrote comes first, since spans wrap arguments or drop their names.
        coalesce(is_redacted(requests.arguments), true)
        or (not paired.is_certain and starts_with(tool_spans.arguments, '{')) is true
        or (tool_spans.shows_defaults and adds_keys(tool_spans.arguments, requests.arguments)) is true as uses_span,
        coalesce(
            if(uses_span, tool_spans.arguments, requests.arguments),
            requests.arguments,
            -- Empty arguments may be left out. With the result recorded, they were not hidden.
            if(requests.name is not null and not is_redacted(tool_spans.result), '{}', null)
        ) as arguments,
        coalesce(requests.place_from_end, row_number() over (
            partition by tool_spans.model_key order by tool_spans.span_key desc
        )) as place_from_end,
        tool_spans.result,
        tool_spans.failed,
        tool_spans.error,
        tool_spans.description,
        tool_spans.parameters,
        row_number() over () as row_key
    from paired
    left join tool_spans on paired.span_key = tool_spans.span_key
    left join requests on paired.request_key = requests.request_key
),

unanswered as (
    select
        joined.*,
        last_request.name as last_name,
        last_request.arguments as last_arguments
    from joined
    left join requests as last_request on joined.model_key = last_request.model_key and last_request.place_from_end = 1
    where joined.result is null
),

-- Ids in a replay can differ from those on the span; the newest results are then taken in order, unless the history
-- shows that they belong to earlier calls.
replays as (
    select
        row_key,
        arg_min(replay_key, rank) as replay_key
    from (
        select
            unanswered.row_key,
            replayed.replay_key,
            (0, replayed.model_key, abs(replayed.place_from_end - unanswered.place_from_end)) as rank
        from unanswered
        inner join replayed on unanswered.context_key = replayed.context_key and unanswered.call_id = replayed.call_id
        where replayed.model_key >= unanswered.model_key
        union all
        select
            unanswered.row_key,
            replayed.replay_key,
            (1, 0, 0) as rank
        from unanswered
        inner join replayed
            on unanswered.model_key = replayed.model_key and unanswered.place_from_end = replayed.place_from_end
        where
            coalesce(unanswered.name = replayed.name, true)
            and not replayed.is_old and not arguments_differ(unanswered.last_arguments, replayed.last_arguments)
            and not (
                unanswered.request_key is not null and unanswered.call_id <> replayed.call_id and replayed.name is null
            ) is true
        union all
        -- With no ids, and a sub-agent's requests in between: the results that follow these calls in the same
        -- agent's next request.
        select
            unanswered.row_key,
            replayed.replay_key,
            (2, 0, 0) as rank
        from unanswered
        inner join model_steps on unanswered.model_key = model_steps.span_key
        inner join replayed
            on model_steps.own_next_key = replayed.next_key and unanswered.place_from_end = replayed.place_from_end
        where
            unanswered.call_id is null and unanswered.last_name = replayed.follows_call
            and coalesce(unanswered.name = replayed.name, true)
            and not replayed.is_old and not arguments_differ(unanswered.last_arguments, replayed.last_arguments)
    ) as candidates
    group by row_key
)

select
    joined.* exclude (row_key, place_from_end, name, result, failed, error),
    coalesce(joined.name, replayed.name, results.name) as name,
    case
        when joined.failed and joined.result is null and joined.error is not null and not replayed.failed is true
            then concat_ws(chr(10), if(contains(results.value, joined.error), null, joined.error), results.value)
        else coalesce(joined.result, results.value, if(joined.failed, joined.error, null))
    end as result,
    case
        when joined.failed or replayed.failed or results.failed then true
        when joined.span_key is not null or replayed.value is not null then false
    end as failed
from joined
left join replays on joined.row_key = replays.row_key
left join replayed on replays.replay_key = replayed.replay_key
left join results on -replays.replay_key = results.result_key
