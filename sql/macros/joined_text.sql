-- The `text` of a list of structs, in order of their `position`, one to a line.
create macro joined_text(pieces) as
case
    when len(pieces) = 1 then pieces[1].text
    when len(pieces) > 1 then array_to_string(list_transform(list_sort(pieces), lambda piece: piece.text), chr(10))
end;
