"""Text gathered in one buffer, and where its lines end."""

import io
import threading
import weakref

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class _Spare(threading.local):
    """The buffers that nothing refers to any more. Fresh pages from the system would cost as much as inflating."""

    def __init__(self) -> None:
        self.buffers: list[pa.ResizableBuffer] = []


_spare = _Spare()


def _empty() -> pa.ResizableBuffer:
    return pa.allocate_buffer(0, pa.system_memory_pool(), resizable=True)


class LineBuffer:
    """Each part is copied and searched as it comes, while it is still in the processor's cache."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._buffer = _empty()
        self._lengths: list[int] = []  # Of the lines, and of what a part has after its last one.
        self.size = 0

    def __len__(self) -> int:
        return len(self._lengths)

    def add(self, part: bytes) -> None:
        if not self._lengths and _spare.buffers:
            self._buffer = _spare.buffers.pop()
        start, self.size = self.size, self.size + len(part)
        if self.size > len(self._buffer):
            self._buffer.resize(self._capacity if self.size <= self._capacity else 2 * self.size)
        memoryview(self._buffer).cast("B")[start : self.size] = part
        self._lengths += map(len, io.BytesIO(part))  # Three times as fast as NumPy.

    def take(self) -> tuple[pa.Buffer, NDArray[np.int64]]:
        """The text, and the offsets just after each line break. This leaves it empty."""
        text = np.frombuffer(self._buffer, np.uint8, self.size)
        weakref.finalize(text, _spare.buffers.append, self._buffer)
        ends = np.array(self._lengths, np.int64).cumsum()
        self._buffer, self._lengths, self.size = _empty(), [], 0
        return pa.py_buffer(text), np.extract(text[ends - 1] == ord("\n"), ends)
