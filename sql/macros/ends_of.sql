-- The first two items of a list and the last `tail`; with a NULL `tail`, all. The middle of a history is old news.
create macro ends_of(items, tail) as
case when len(items) > tail + 2 then items[:2] || items[-tail:] else items end;
