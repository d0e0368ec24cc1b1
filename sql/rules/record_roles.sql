-- record_role_rules: the part played by a span that is missing, told from the last output in its event record.
-- The first pattern found wins. The trace's last record stands for the agent.
create temp table record_role_rules as
select
    *,
    row_number() over () as priority
from (
    values
    -- A Strands cycle repeats its model call, with the tool results added.
    ('^\[\{"toolResult"|"tool\.result":', 'other'),
    -- Strands: only a model's choice is a list of blocks with a finish reason.
    ('^\{"finish_reason":"\w+","message":"\[|^\{"message":"\[.*"finish_reason":"\w+"\}$', 'model'),
    ('^\[\{"role": ?"assistant", ?"parts".*"finish_reason"', 'model'),
    ('^\{"generations"|"object": ?"(response|chat\.completion)"', 'model'),
    ('^\{"model_version".*"usage_metadata".*\}\}$', 'model')
) as rules (output_pattern, role);
