-- The attribute that matters among those moved to one side of an event record: OTel messages, as text or as
-- structure, or else the first.
-- A model's plain messages, alone or after reprs that cannot be read, are its history: then the last.
create macro moved_document(entries, span_role) as
case
    when entries is not null
        then entries[coalesce(
            list_position(list_transform(
                entries, lambda entry: regexp_matches(left(entry.content, 60), '^"?\[\{.*"parts\\?"')
            ), true),
            case
                when span_role = 'model' and len(entries) > 1 and entries[-1].role <> 'system'
                    and regexp_matches(entries[1].content, '^"([^\[{]|\{\\"messages\\": \[\\")')
                    and not entries[1].content ^@ '"{\"messages\": [\"ChatMessage(_role='
                    and regexp_matches(entries[-1].content, '^"[^\[{]')
                    then len(entries)
            end,
            list_position(list_transform(
                entries, lambda entry: entry.role <> 'system' and starts_with(entry.content, '"')
            ), true)
        )].content ->> '$'
end;
