-- One `gen_ai.evaluation.result` record, with its metric embedded, per score in a range of positions.
with parts as (
    select
        position,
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
                'tracegrade.scored_at', strftime(scored_at, '%Y-%m-%dT%H:%M:%S.%fZ'),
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
            metric, if(has_metric, metric_value, null),
            '_aws', if(has_metric, json_object(
                'Timestamp', epoch_ns(ended_at) // 1000000,
                'CloudWatchMetrics', json_array(json_object(
                    'Namespace', getvariable('namespace'),
                    'Dimensions', [['service.name']],
                    'Metrics', [{ 'Name': metric, 'Unit': 'None' }]
                ))
            ), null)
        ) as embedded_metric
    from numbered_scores
    where position > getvariable('after') and position <= getvariable('through')
)

-- Merging drops the keys that are null.
select json_merge_patch('{}', result, embedded_metric)::varchar as message
from parts
order by position;
