-- Names for an explanation, cut short if there are many.
create macro name_list(names) as
case
    when len(names) = 0 then 'none'
    when len(names) > 40 then array_to_string(names[:40], ', ') || ' and ' || (len(names) - 40) || ' more'
    else array_to_string(names, ', ')
end;
