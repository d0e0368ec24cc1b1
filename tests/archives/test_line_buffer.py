import gc

import pyarrow as pa

from tracegrade.archives.ledger import as_text
from tracegrade.archives.line_buffer import LineBuffer


def lines_of(held, text):
    held.add(text)
    buffer, ends = held.take()
    offsets = pa.array([0, *ends], pa.int64()).buffers()[1]
    return as_text(pa.Array.from_buffers(pa.large_binary(), len(ends), [None, offsets, buffer])), buffer.address


def test_a_buffer_is_used_again_only_when_no_line_refers_to_it():
    held = LineBuffer(1000)
    lines, _ = lines_of(held, b"a" * 100 + b"\n" + b"b" * 100 + b"\n")
    kept = lines.gather([1])
    del lines
    gc.collect()
    addresses = [lines_of(held, letter * 300 + b"\n")[1] for letter in (b"c", b"d", b"e")]
    assert kept.to_list() == ["b" * 100 + "\n"]
    assert len(set(addresses)) == 1


def test_text_beyond_the_capacity_is_kept():
    held = LineBuffer(8)
    held.add(b"one\ntw")
    assert lines_of(held, b"o\n" + b"3" * 50 + b"\n")[0].to_list() == ["one\n", "two\n", "3" * 50 + "\n"]
