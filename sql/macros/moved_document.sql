-- The attribute that matters among those moved to one side of an event record: OTel messages, or else the first.
create macro moved_document(entries) as
case
    when entries is not null
        then entries[coalesce(
            list_position(list_transform(
                entries,
                lambda entry: starts_with(entry.content, '"[{') and contains(left(entry.content, 60), '\"parts\"')
            ), true),
            list_position(list_transform(
                entries, lambda entry: entry.role <> 'system' and starts_with(entry.content, '"')
            ), true)
        )].content ->> '$'
end;
