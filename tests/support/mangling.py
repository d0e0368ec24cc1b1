"""Damage a record the ways that instrumentations and limits do: cut text, wrong types, missing keys."""

import json

ODD_VALUES = [
    None,
    "",
    "{",
    "[{",
    '{"',
    '"',
    "[]",
    "{}",
    "[[]]",
    "[null]",
    "null",
    "{'a': 1}",
    -1,
    1.5,
    2**63 - 1,
    2**70,
]
ODD_VALUES += [True, [], {}, [None], [[]], [1, "a"], {"messages": 1}, {"role": None}, "\x00", "\ud83d", '"\\ud83d"']


def mangled(value, rng):
    """A copy with one place changed, at any depth, inside JSON that is inside a string too."""
    if rng.random() < 0.88:
        if isinstance(value, dict) and value:
            key = rng.choices(list(value), [len(str(item)) ** 0.5 + 1 for item in value.values()])[0]
            if rng.random() < 0.1:
                return {name: item for name, item in value.items() if name != key}
            return value | {key: mangled(value[key], rng)}
        if isinstance(value, list) and value:
            index = rng.randrange(len(value))
            return [*value[:index], mangled(value[index], rng), *value[index + 1 :]]
        if isinstance(value, str) and value[:2] in ('{"', "[{") and value[-1] in "]}" and rng.random() < 0.8:
            try:
                return json.dumps(mangled(json.loads(value), rng))
            except ValueError:
                pass
    if isinstance(value, str) and rng.random() < 0.5:
        return value[: rng.randrange(len(value) + 1)]
    return rng.choice(ODD_VALUES)


def reworded(value, old, new):
    """A copy in which `new` was said in place of the plain text `old`, escaped as each layer around it demands."""
    if isinstance(value, dict):
        return {key: reworded(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [reworded(item, old, new) for item in value]
    if not isinstance(value, str) or old not in value:
        return value
    try:
        inner = json.loads(value)
    except ValueError:
        return value.replace(f"'{old}'", repr(new)).replace(old, new)
    return json.dumps(reworded(inner, old, new), separators=None if '": ' in value[:40] else (",", ":"))
