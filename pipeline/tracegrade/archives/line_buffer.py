"""Text gathered in one buffer, and where its lines end."""

import io

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class LineBuffer:
    """Each part is copied and searched as it comes, while it is still in the processor's cache."""

    def __init__(self, capacity: int) -> None:
        # Arrow's pool reuses its pages. Fresh ones from the system would cost as much as inflating.
        self._buffer = pa.allocate_buffer(capacity, resizable=True)
        self._lengths: list[int] = []  # Of the lines, and of what a part has after its last one.
        self.size = 0

    def __len__(self) -> int:
        return len(self._lengths)

    def add(self, part: bytes) -> None:
        start, self.size = self.size, self.size + len(part)
        if self.size > len(self._buffer):
            self._buffer.resize(2 * self.size)
        memoryview(self._buffer).cast("B")[start : self.size] = part
        self._lengths += map(len, io.BytesIO(part))  # Six times as fast as NumPy.

    def text(self) -> pa.Buffer:
        return self._buffer.slice(0, self.size)

    def line_ends(self) -> NDArray[np.int64]:
        """The offsets just after each line break."""
        ends = np.array(self._lengths, np.int64).cumsum()
        return np.extract(np.frombuffer(self.text(), np.uint8)[ends - 1] == ord("\n"), ends)
