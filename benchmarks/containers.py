"""Time the whole `run` on the same records in each container, against the export task.

    python benchmarks/containers.py [--megabytes 200] [--only firehose,otlp]

The records are the recorded test fixtures, repeated under new ids. The cost is CPU time, so other load matters little.
A container's bytes are its text once inflated. For binary and UTF-16 containers they are the records' JSON.
"""

import argparse
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.containers import CONTAINERS, SPAN_CONTAINERS, Record, lines  # noqa: E402
from support.unwrapping import recorded  # noqa: E402
from tracegrade.archives import FileAccount  # noqa: E402
from tracegrade.archives.streams import Inflater  # noqa: E402

CASES = ("strands__default", "langgraph__openinference", "openai-agents__opentelemetry")
FILE_BYTES = 25_000_000
WITHOUT_JSON_TEXT = ("parquet", "protobuf", "errors", "zip", "tar")
ID = re.compile(rb'("(?:traceId|session\.id)":")([^"]+)')


def files(layout: str, megabytes: int) -> Iterator[list[Record]]:
    original = lines([record for case in CASES for record in recorded(case, layout)])
    copies = max(1, round(megabytes * 1e6 / len(original)))
    per_file = max(1, FILE_BYTES // len(original))
    for first in range(0, copies, per_file):
        texts = (renamed(original, copy) for copy in range(first, min(first + per_file, copies)))
        yield [json.loads(line) for text in texts for line in text.splitlines()]


def renamed(text: bytes, copy: int) -> bytes:
    fresh = {
        old: random.Random(b"%d/%b" % (copy, old)).randbytes(16).hex().encode() for _, old in set(ID.findall(text))
    }
    return ID.sub(lambda found: found[1] + fresh[found[2]], text)


def write(folder: Path, container: str, parts: list[list[Record]]) -> int:
    """Write the archive, and return its size in the sense above."""
    folder.mkdir()
    size = 0
    for number, records in enumerate(parts):
        data = (CONTAINERS | SPAN_CONTAINERS)[container](records)
        (folder / str(number)).write_bytes(data)
        if any(word in container for word in WITHOUT_JSON_TEXT):
            size += len(lines(records))
        else:
            size += sum(map(len, Inflater(len(data), FileAccount()).content(iter([data]))[1]))
    return size


def run(folder: Path) -> tuple[float, int]:
    """CPU seconds, and the turns found."""
    command = [str(Path(sys.executable).with_name("tracegrade"))]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([*command, "run", "archive"], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    query = [*command, "sql", "select count(*) as turns from turns", "--format", "json"]
    (row,) = json.loads(subprocess.run(query, cwd=folder, check=True, capture_output=True).stdout)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, row["turns"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--only", default="", help="comma-separated parts of container names")
    options = parser.parse_args()
    print("| Container | MB | CPU s | Per byte, against the export task |\n|---|--:|--:|--:|")
    for layout, containers in (("split/*", CONTAINERS), ("unified", SPAN_CONTAINERS)):
        chosen = [name for name in containers if any(part in name for part in options.only.split(","))]
        if not chosen:
            continue
        parts = list(files(layout, options.megabytes))
        reference = None
        for container in dict.fromkeys(["export-task", *chosen]):
            with tempfile.TemporaryDirectory() as folder:
                size = write(Path(folder, "archive"), container, parts)
                seconds, turns = run(Path(folder))
            reference = reference or (seconds / size, turns)
            if turns != reference[1]:
                raise SystemExit(f"{container} gave {turns} turns, and the export task {reference[1]}")
            ratio = seconds / size / reference[0]
            print(f"| {container} | {size / 1e6:.0f} | {seconds:.1f} | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    main()
