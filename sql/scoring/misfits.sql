-- One row per schema and arguments that do not fit, or cannot be checked.
create or replace temp table misfits as
select unnest(from_json(?, '[{"pair_key": "ubigint", "fits": "boolean", "reason": "varchar"}]'), max_depth := 2)
