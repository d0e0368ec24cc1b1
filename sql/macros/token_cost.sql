-- US dollars for a request. `rates` has input, output, cache_read and cache_write, per million tokens.
create macro token_cost(rates, uncached_tokens, output_tokens, cache_read_tokens, cache_write_tokens) as
(
    uncached_tokens * rates.input + output_tokens * rates.output
    + coalesce(cache_read_tokens, 0) * rates.cache_read + coalesce(cache_write_tokens, 0) * rates.cache_write
) / 1e6;
