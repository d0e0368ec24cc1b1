-- The first item of a list whose flag is true. Unlike `list_filter`, it copies no other item.
create macro first_where(items, flags) as
items[list_position(flags, true)];
