"""Take OTLP's types off nested values by replacing text, which costs the same at any depth.

This holds only for minified JSON that keeps to the specification. In that, a quote before a letter starts a key, so no
text that is replaced can stand in a string.
"""

from itertools import product

import polars as pl

from tracegrade.archives.brackets import find_brackets

STRING = r'"(?:[^"\\]|\\.)*"'
SCALAR = rf"(?:{STRING}|[0-9a-zE.+-]+)"
_END = "\x01"
_MOST_CLOSED = 6  # Lists that end together.
_SCALARS = ("stringValue", "intValue", "doubleValue", "boolValue", "bytesValue")
_LEAF = (
    rf'\{{(?:"(?:string|double|bool|bytes)Value":{SCALAR}'
    r'|"intValue":(?:0|"0"|-?[1-9][0-9]{0,19}|"-?[1-9][0-9]{0,19}")|"(?:array|kvlist)Value":\{(?:"values":\[\])?\})\}'
)
_PAIR = rf'\{{"key":{STRING},"value":'
_TO_A_LEAF = (
    rf'(?:\{{"arrayValue":\{{"values":\[|\{{"kvlistValue":\{{"values":\[{_PAIR})*'
    rf"(?:{_LEAF}|\{{\}})"
)
_CLOSED = rf"(?:\}}?\]\}}\}}){{0,{_MOST_CLOSED}}}"
# Brackets match in JSON, so what may follow what is the whole grammar.
_VALUE = rf"^{_TO_A_LEAF}(?:{_CLOSED}(?:,|\}},{_PAIR}){_TO_A_LEAF})*{_CLOSED}$"
# A null in a list has no key to be found by, and a string that ends in `,{` would pass for the start of a value.
_MISLEADS = r'^\{\}|[\[,]\{\}[,\]]|,\{"[,}]'


def _replacements() -> dict[str, str]:
    """The first that matches is taken. Each run of closing brackets also takes the `{"` of what follows it."""
    found = {f',"value":{{"{kind}":': ":" for kind in _SCALARS} | {f'{kind}":': "" for kind in _SCALARS}
    for kind, first, (start, end) in (("arrayValue", '{"', "[]"), ("kvlistValue", '{"key":', "{}")):
        found |= {f'{kind}":{{{rest}': start + end for rest in ("}", '"values":[]}')}
        found[f'{kind}":{{"values":[{first}'] = start
    found |= {',"value":{"': ":", ',"value":{': ":null", _END + '{"': ""}
    for count in range(_MOST_CLOSED + 1):
        # A list is a map if the last thing in it is a pair, which takes one more brace to close.
        for closed in product("]}", repeat=count):
            run = "}" + "".join("]}}" if end == "]" else "}]}}" for end in closed)
            for follower, then in (('},{"key":', ","), (',{"', ","), (_END, "")):
                found[run + follower] = "".join(closed) + then
    return found


_REPLACEMENTS = _replacements()


def plain_values(values: pl.Series, most_levels: int) -> pl.Series:
    """Plain JSON for each value, or null for one that needs sql/unwrap/otlp_values.sql."""
    value = pl.col(values.name)
    is_read = value.str.contains(_VALUE) & ~value.str.contains(_MISLEADS)
    has_many_lists = value.str.count_matches('"values":[', literal=True) > most_levels
    if _depth(values.to_frame().filter(has_many_lists).to_series()) > 3 * most_levels:
        is_read &= ~has_many_lists
    unquoted = (_END + pl.when(is_read).then(value) + _END).str.replace_all(r'"intValue":"(-?[0-9]+)"', '"intValue":$1')
    return values.to_frame().select(unquoted.str.replace_many(_REPLACEMENTS, leftmost=True)).to_series()


def _depth(texts: pl.Series) -> int:
    return int(find_brackets(texts.str.join("").item().encode()).depth.max(initial=0))
