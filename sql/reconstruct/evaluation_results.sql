-- built_evaluation_results: one row per distinct evaluation result, however its copies were wrapped.
create temp table built_evaluation_results as
with results as (
    select
        fields.trace_id,
        fields.span_id,
        fields.start_ns,
        fields.bytes,
        fields.digest,
        hex_id(staged_records.record ->> 'traceId', 32) as named_trace_id,
        plausible_ns(try_cast(staged_records.record ->> 'observedTimeUnixNano' as bigint)) as observed_ns,
        staged_records.record -> 'attributes' as attributes
    from staged_records
    inner join fields on staged_records.record_id = fields.record_id
    where fields.kind = 'result'
)

select
    slices.slice,
    results.* exclude (bytes, digest)
from results
inner join slices on results.trace_id = slices.trace_id
qualify row_number() over (
    partition by
        results.trace_id, results.named_trace_id, results.span_id, results.start_ns,
        list_sort(map_entries(map_from_entries(list_transform(
            map_entries(from_json(results.attributes, '"map(varchar, varchar)"')),
            lambda entry: (entry.key, coalesce(try_cast(entry.value as double)::varchar, entry.value))
        ))))
    order by results.observed_ns desc, results.bytes desc, results.digest
) = 1
