-- One field of one call, among the nested attributes of an indexed message.
create macro call_field(leaves, call_position, wanted) as
list_filter(leaves, lambda leaf: leaf.is_call and leaf.position = call_position and leaf.field = wanted)[1].value;
