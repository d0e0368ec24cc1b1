-- One row per imported evaluator and target: the result that counts, and how many there were.
create temp table imported_results as
with decoded as (
    select
        session_id,
        trace_id,
        span_id,
        recorded_at,
        observed_at,
        hash(attributes::varchar, trace_id, recorded_at) as record_key,
        from_json(attributes, '{
            "gen_ai.evaluation.name": "varchar", "gen_ai.evaluation.score.value": "varchar",
            "gen_ai.evaluation.score.label": "varchar", "gen_ai.evaluation.explanation": "varchar",
            "gen_ai.response.id": "varchar", "aws.bedrock_agentcore.evaluation_level": "varchar",
            "error": "varchar", "error.type": "varchar", "error.message": "varchar",
            "tracegrade.status": "varchar", "tracegrade.applies": "boolean", "tracegrade.scenario_id": "varchar",
            "tracegrade.scored_at": "timestamp",
            "tracegrade.evaluator.version": "varchar", "tracegrade.evaluator.judge": "varchar",
            "tracegrade.evaluator.low": "double", "tracegrade.evaluator.high": "double",
            "tracegrade.evaluator.lower_is_better": "boolean", "tracegrade.evaluator.gates": "boolean"
        }') as given
    from evaluation_results
),

calls as (
    select distinct
        trace_id,
        span_id
    from tool_calls
),

named as (
    select
        decoded.*,
        coalesce(nullif(trim(given['gen_ai.evaluation.name']), ''), 'unnamed') as name,
        lower(given['aws.bedrock_agentcore.evaluation_level']) as stated_level,
        case
            when stated_level in ('session', 'trace') then stated_level
            when stated_level in ('span', 'tool_call', 'toolcall') or calls.span_id is not null then 'tool_call'
            when decoded.trace_id is not null then 'trace'
            else 'session'
        end as level,
        lower(given['gen_ai.response.id']) as response_id,
        nullif(given['gen_ai.evaluation.score.value'], '') as written,
        coalesce(try_cast(written as double), case lower(written) when 'true' then 1 when 'false' then 0 end) as value,
        nullif(given['gen_ai.evaluation.score.label'], '') as label,
        nullif(concat_ws(': ', nullif(given['error.type'], ''), nullif(given['error.message'], '')), '') as error,
        case
            when given['tracegrade.status'] in ('skipped', 'error') then given['tracegrade.status']
            when error is not null or lower(given['error']) not in ('0', '0.0', 'false', '') then 'error'
            when isfinite(value) or (written is null and label is not null) then 'scored'
            else 'error'
        end as status
    from decoded
    left join calls on decoded.trace_id = calls.trace_id and decoded.span_id = calls.span_id
),

targeted as (
    select
        session_id,
        name,
        level,
        -- AgentCore puts the id of the trace in gen_ai.response.id.
        case
            when level = 'session' then null
            when stated_level is not null and regexp_full_match(response_id, '[0-9a-f]{32}') then response_id
            else trace_id
        end as trace_id,
        case when level = 'tool_call' then span_id end as span_id,
        -- Results that may be of different things are never repeats of one another.
        case
            when stated_level in ('session', 'trace') then null
            when stated_level is null then concat_ws('/', named.span_id, response_id)
            when named.span_id is null then record_key::varchar
        end as part,
        status,
        value,
        label,
        case
            when status = 'error'
                then coalesce(
                    error,
                    given['gen_ai.evaluation.explanation'],
                    'The score ' || left(written, 40) || ' is not a number.',
                    'The record holds no score.'
                )
            else given['gen_ai.evaluation.explanation']
        end as explanation,
        given,
        -- A result's own time is often that of its turn, and so the same for every job that scores it.
        coalesce(given['tracegrade.scored_at'], observed_at, recorded_at) as scored_at,
        record_key
    from named
)

select
    name,
    name as evaluator,
    level,
    session_id,
    trace_id,
    span_id,
    status,
    status != 'skipped' or given['tracegrade.applies'] is not false as applies,
    case when status = 'scored' then value end as value,
    label,
    explanation,
    given['tracegrade.scenario_id'] as scenario_id,
    given['tracegrade.evaluator.version'] as version,
    given['tracegrade.evaluator.judge'] as judge,
    given['tracegrade.evaluator.low'] as low,
    given['tracegrade.evaluator.high'] as high,
    given['tracegrade.evaluator.lower_is_better'] as lower_is_better,
    given['tracegrade.evaluator.gates'] as gates,
    count(*) over same_target as results
from targeted
window same_target as (
    partition by name, session_id, level, trace_id, span_id, part,
    case when level != 'session' and trace_id is null then record_key end
)
-- A retry that failed does not undo a score. Otherwise the latest wins.
qualify row_number() over (same_target order by status = 'scored' desc, scored_at desc nulls last, record_key) = 1
