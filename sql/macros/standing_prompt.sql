-- A user's last words, unless they were answered and the user then sent something else, such as a picture alone.
create macro standing_prompt(text, said_at, last_sent_at, answered_at) as
case
    when said_at = last_sent_at then text
    when list_max(list_filter(answered_at, lambda place: place < last_sent_at)) > said_at then null
    else text
end;
