-- As much of a text as a report may show, and its whole length. With no `text_length` set, neither.
create macro text_start(content) as {
    'start': left(content::varchar, getvariable('text_length')::bigint),
    'length': case when getvariable('text_length') is not null then length(content::varchar) end
}
