-- The part played by a span that is missing, told from the last output in its event record. NULL if it cannot be told.
create macro record_role(output) as
case
    -- A Strands cycle repeats its model call, with the tool results added.
    when regexp_matches(output, '^\[\{"toolResult"|"tool\.result":') then 'other'
    -- Strands: only a model's choice is a list of blocks with a finish reason.
    when regexp_matches(output, '^\{"finish_reason":"\w+","message":"\[|^\{"message":"\[.*"finish_reason":"\w+"\}$')
        then 'model'
    when regexp_matches(output, '^\[\{"role": ?"assistant", ?"parts".*"finish_reason"') then 'model'
    when regexp_matches(output, '^\{"generations"|"object": ?"(response|chat\.completion)"') then 'model'
    when regexp_matches(output, '^\{"model_version".*"usage_metadata".*\}\}$') then 'model'
end;
