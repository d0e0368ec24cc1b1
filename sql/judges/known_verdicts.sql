-- known_verdicts: one row per verdict in the cache's files. A killed run may have left half a line, which is ignored.
insert into known_verdicts
select
    key,
    value,
    label,
    explanation,
    parse_filename(filename) as file
from read_json(
    getvariable('verdict_files'),
    format = 'newline_delimited',
    columns = { 'key': 'varchar', 'value': 'double', 'label': 'varchar', 'explanation': 'varchar' },
    ignore_errors = true,
    filename = true,
    hive_partitioning = false
)
where key is not null and (value is not null or label is not null)
