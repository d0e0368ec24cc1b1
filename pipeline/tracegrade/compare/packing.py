"""How a baseline file keeps its long lists short."""

import zlib
from base64 import b64decode, b64encode
from operator import sub
from typing import Any

import orjson


def as_gaps(places: list[int] | None) -> list[int] | None:
    """Rising numbers as the first and then each step, which are short and repeat. None stands for every session."""
    return places and list(map(sub, places, [0, *places], strict=False))


def packed(text: str) -> str:
    """JSON as one JSON string. Higher levels of compression take three times as long to save a few percent."""
    return f'"{b64encode(zlib.compress(text.encode(), level=4)).decode()}"'


def unpacked(part: Any) -> Any:
    try:
        return orjson.loads(zlib.decompress(b64decode(part))) if isinstance(part, str) else part
    except (zlib.error, ValueError) as error:
        raise ValueError("it cannot be unpacked") from error
