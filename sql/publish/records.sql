-- result_records: one `gen_ai.evaluation.result` record per score of our own, in the same order every time.
-- Imported scores came from such records, so writing them again would count them twice.
create temp table result_records as
with numbered as (
    select
        *,
        row_number() over (order by ended_at, session_id, evaluator, trace_id, span_id) as position,
        value is not null and epoch_ms(ended_at) between getvariable('oldest_ms') and getvariable('newest_ms')
            as has_metric,
        -- CloudWatch takes only printable ASCII here. A metric's name is also a key of its record.
        left(regexp_replace(coalesce(nullif(trim(service), ''), 'unknown'), '[^ -~]', '?', 'g'), 1024) as dimension,
        case
            when evaluator in (
                    '_aws', 'attributes', 'name', 'resource', 'service.name', 'spanId', 'timeUnixNano', 'traceId'
                ) then 'Custom.' || evaluator
            when regexp_full_match(evaluator, '[ -~]*') then left(evaluator, 255)
            else left(url_encode(evaluator), 255)
        end as metric
    from published_scores
    where not is_imported
),

parts as (
    select
        position,
        has_metric,
        value is not null as has_value,
        json_object(
            'name', 'gen_ai.evaluation.result',
            'traceId', coalesce(trace_id, last_trace_id),
            'spanId', span_id,
            'timeUnixNano', epoch_ns(ended_at),
            'resource', json_object('attributes', json_object('service.name', service)),
            'attributes', json_object(
                'session.id', session_id,
                'gen_ai.response.id', trace_id,
                'gen_ai.evaluation.name', evaluator,
                'gen_ai.evaluation.score.value', value,
                'gen_ai.evaluation.score.label', left(label, 1000),
                'gen_ai.evaluation.explanation', if(status = 'error', null, left(explanation, 20000)),
                'error.type', if(status = 'error', 'EvaluationError', null),
                'error.message', if(status = 'error', left(explanation, 20000), null),
                'aws.bedrock_agentcore.evaluation_level',
                case level when 'session' then 'Session' when 'trace' then 'Trace' else 'Span' end,
                'tracegrade.run', run,
                'tracegrade.position', position,
                'tracegrade.status', status,
                'tracegrade.applies', applies,
                'tracegrade.scenario_id', scenario_id,
                'tracegrade.evaluator.version', version,
                'tracegrade.evaluator.judge', judge,
                'tracegrade.evaluator.low', low,
                'tracegrade.evaluator.high', high,
                'tracegrade.evaluator.lower_is_better', lower_is_better,
                'tracegrade.evaluator.gates', gates
            )
        ) as result,
        json_object(
            'service.name', if(service is not null or has_metric, dimension, null),
            metric, if(has_metric, value, null),
            '_aws', if(has_metric, json_object(
                'Timestamp', epoch_ms(ended_at),
                'CloudWatchMetrics', json_array(json_object(
                    'Namespace', getvariable('namespace'),
                    'Dimensions', [['service.name']],
                    'Metrics', [{ 'Name': metric, 'Unit': 'None' }]
                ))
            ), null)
        ) as embedded_metric
    from numbered
)

select
    position,
    has_metric,
    has_value,
    -- Merging drops the keys that are null.
    json_merge_patch('{}', result, embedded_metric)::varchar as message
from parts;
