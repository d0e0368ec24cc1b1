-- The first item of a list that is neither NULL nor JSON's null.
create macro first_found(items) as
list_filter(items, lambda item: item::varchar <> 'null')[1];
