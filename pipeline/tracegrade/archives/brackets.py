"""Where the brackets of JSON text stand, found without parsing it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tracegrade.archives.limits import MAX_NESTING, MIB

_BLOCK_BYTES = MIB // 4
_EVEN_BITS = int.from_bytes(b"\x55" * (_BLOCK_BYTES + 1), "little")


@dataclass
class Brackets:
    """The brackets outside strings, and how many are open after each."""

    at: NDArray[np.int32]
    depth: NDArray[np.int32]
    opens: NDArray[np.bool_]

    def first(self, count: int) -> Brackets:
        return Brackets(self.at[:count], self.depth[:count], self.opens[:count])

    def open_after(self, last: int) -> list[int]:
        """Where the brackets that are still open after bracket number `last` stand, outermost first."""
        depth = self.depth[: last + 1]
        stays_open = self.opens[: last + 1] & (depth == np.minimum.accumulate(depth[::-1])[::-1])
        return list(self.at[: last + 1][stays_open].tolist())


def find_brackets(text: bytes) -> Brackets:
    """Find strings with one bit per byte, as simdjson does, so that no Python runs per token."""
    data = np.frombuffer(text, np.uint8)
    places = [np.empty(0, np.int32)]
    first_is_escaped = in_string = 0
    for start in range(0, len(data), _BLOCK_BYTES):
        block = data[start : start + _BLOCK_BYTES]
        size = len(block)
        slashes = int.from_bytes(np.packbits(block == ord("\\"), bitorder="little").tobytes(), "little")
        slashes ^= slashes & first_is_escaped
        even_bits = _EVEN_BITS & ((4 << size) - 1)  # A short text must not pay for a whole block.
        # Adding a run's first bit carries past its end, which tells the runs that start on odd bits from the others.
        follows = slashes << 1 | first_is_escaped
        odd_starts = slashes ^ (slashes & (even_bits | follows))
        escaped = (even_bits ^ ((odd_starts + slashes) << 1)) & follows
        first_is_escaped = escaped >> size & 1
        words = size // 64 + 1
        quotes = np.zeros(words, "<u8")
        packed = np.packbits(block == ord('"'), bitorder="little")
        quotes.view(np.uint8)[: len(packed)] = packed
        quotes &= ~np.frombuffer(escaped.to_bytes(8 * words, "little"), "<u8")
        for shift in (1, 2, 4, 8, 16, 32):
            quotes ^= quotes << np.uint64(shift)
        parity = np.bitwise_xor.accumulate(quotes >> np.uint64(63)) ^ np.uint64(in_string)
        quotes ^= -(parity ^ (quotes >> np.uint64(63)))
        in_string = int(parity[-1])
        folded = block | 0x20  # Square brackets become curly.
        is_bracket = (folded == ord("{")) | (folded == ord("}"))
        is_bracket &= np.unpackbits((~quotes).view(np.uint8), count=size, bitorder="little").view(np.bool_)
        places.append(np.flatnonzero(is_bracket).astype(np.int32) + start)
    at = np.concatenate(places)
    opens = (data[at] | 0x20) == ord("{")
    return Brackets(at, np.cumsum(opens.view(np.int8) * 2 - 1, dtype=np.int32), opens)


def is_too_deep(text: bytes) -> bool:
    return bool(find_brackets(text).depth.max(initial=0) > MAX_NESTING)
