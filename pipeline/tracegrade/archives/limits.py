"""What the readers refuse. Each limit is far above real telemetry: CloudWatch itself stops at 1 MB a record."""

from typing import Any

MIB = 2**20
MAX_RECORD_BYTES = 16 * MIB
MAX_NESTING = 500
MAX_WRAPPERS = 16
MAX_COMPRESSION_LAYERS = 4
# A file may inflate to whichever of these two is larger.
MAX_INFLATION = 500
FREE_INFLATED_BYTES = 256 * MIB
# A resource and scope larger than the first may come to the second, counted once for each record that shares them.
FREE_CONTEXT_BYTES = MIB // 16
MAX_REPEATED_BYTES = 64 * MIB
# Past this many lines, a file's lines must average this many bytes. A timestamp alone is longer.
FREE_LINES = 2_000_000
MIN_LINE_BYTES = 16

TOO_LONG = f"a record is longer than the limit of {MAX_RECORD_BYTES // MIB} MiB"
TOO_DEEP = f"JSON is nested deeper than the limit of {MAX_NESTING} levels"
CUT_SHORT = "the JSON is cut short or broken"
TOO_INFLATED = f"it inflates past the limit of {MAX_INFLATION} times its size; if it is real, unpack it first"
TOO_REPEATED = (
    f"a resource and scope of over {FREE_CONTEXT_BYTES // 1024} KiB, repeated for each of their records, pass the "
    f"limit of {MAX_REPEATED_BYTES // MIB} MiB; shorten the resource's attributes"
)
NOT_TEXT = "it holds binary data, or text that is not UTF-8"


def is_too_repeated(context_bytes: Any, sharers: Any) -> Any:
    """For numbers, or for Polars expressions."""
    return (context_bytes > FREE_CONTEXT_BYTES) & (context_bytes * sharers > MAX_REPEATED_BYTES)
