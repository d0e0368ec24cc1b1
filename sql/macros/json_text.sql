-- A JSON value as text: a string without its quotes, anything else as it is.
create macro json_text(value) as
case when starts_with(value, '"') then value ->> '$' else nullif(value::varchar, 'null') end;
