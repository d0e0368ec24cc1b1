-- An aggregate: the sum, or NULL if a value is unknown. A request that failed may have none.
create macro whole_sum(amount, failed) as
case when bool_and(amount is not null or failed) then sum(amount) end;
