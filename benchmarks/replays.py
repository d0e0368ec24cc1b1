"""Write a large CloudWatch export by replaying the recorded sessions under new ids, times and text.

    python benchmarks/replays.py OUT --sessions 10000 [--seed 1]

Every recorded framework is used, half split and half unified, spread evenly over one day.
"""

import argparse
import gzip
import json
import random
import re
import string
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from isal import igzip

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.recordings import ROWS

FILE_BYTES = 48_000_000
FIRST_NS, DAY_NS = 1_790_000_000 * 10**9, 86_400 * 10**9
STAMP = "2026-09-21T14:13:20.000Z "


@dataclass
class Recording:
    """A session's records, cut at every id, time and prompt: the odd pieces are replaced in each replay."""

    pieces: list[str]
    first_ns: int
    totals: Counter[str]


def recordings() -> Iterator[Recording]:
    for row in ROWS:
        for files in ([row / "unified.jsonl.gz"], sorted((row / "split").iterdir())):
            by_trace = defaultdict(list)
            for line in b"".join(gzip.decompress(path.read_bytes()) for path in files).splitlines():
                by_trace[json.loads(line).get("traceId")].append(line.decode())
            for session in json.loads((row / "expected.json").read_bytes())["sessions"]:
                turns = session["turns"]
                if any("tool_calls" in turn.get("not_recorded", {}).get("unified", []) for turn in turns):
                    continue  # No reader could reach its true totals.
                text = "\n".join(line for turn in turns for line in by_trace[turn["trace_id"]])
                said = [turn[side] or "" for turn in turns for side in ("user", "response")]
                known = [session["session_id"], *(turn["trace_id"] for turn in turns)]
                known += [words for words in said if re.fullmatch(r"[\w ,.?-]{10,}", words, re.ASCII)]
                pieces = re.split(
                    rf'((?<=UnixNano":)\d{{19}}|(?<=panId":")\w{{16}}|{"|".join(map(re.escape, known))})', text
                )
                calls = sum(len(turn["tool_calls"]) for turn in turns)
                first_ns = min(int(piece) for piece in pieces[1::2] if is_time(piece))
                yield Recording(pieces, first_ns, Counter(sessions=1, turns=len(turns), tool_calls=calls))


def is_time(piece: str) -> bool:
    return len(piece) == 19 and piece.isdigit()


def replay(recording: Recording, start_ns: int, words: list[str], rng: random.Random) -> list[str]:
    def renewed(old: str) -> str:
        if is_time(old):
            return str(int(old) - recording.first_ns + start_ns)
        if " " in old:
            return " ".join([old, *rng.choices(words, k=rng.randrange(40))])
        return rng.randbytes(len(old) // 2).hex()

    pieces = list(recording.pieces)
    fresh = {old: renewed(old) for old in dict.fromkeys(pieces[1::2])}
    pieces[1::2] = map(fresh.__getitem__, pieces[1::2])
    return "".join(pieces).split("\n")


def replays(sessions: range, day: int, seed: int, totals: Counter[str], *, shuffled: bool = False) -> Iterator[str]:
    """The records of these sessions, of a day that has `day` sessions. Their true counts are added to `totals`."""
    rng, pool = random.Random(f"{seed}/{sessions.start}"), list(recordings())
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(5000)]
    for index in rng.sample(sessions, len(sessions)) if shuffled else sessions:
        recording = rng.choice(pool)
        totals.update(recording.totals)
        for record in replay(recording, FIRST_NS + index * DAY_NS // day, words, rng):
            totals["bytes"] += len(record)
            yield record


def write_export(folder: Path, records: Iterator[str], *, task: str = "task", file_bytes: int = FILE_BYTES) -> None:
    """Two export tasks: the spans, and the agent's event records."""
    files, sizes, numbers = {}, Counter[str](), Counter[str]()
    for record in records:
        group = "spans" if '"startTimeUnixNano"' in record else "agent"
        if group not in files:
            (folder / group / task).mkdir(parents=True, exist_ok=True)
            files[group] = igzip.open(folder / group / task / f"{numbers[group]:06}.gz", "wt", 2, encoding="utf-8")
        sizes[group] += files[group].write(f"{STAMP}{record}\n")
        if sizes[group] > file_bytes:
            files.pop(group).close()
            sizes[group], numbers[group] = 0, numbers[group] + 1
    for file in files.values():
        file.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    totals = Counter[str]()
    write_export(args.out, replays(range(args.sessions), args.sessions, args.seed, totals))
    print(json.dumps(totals))


if __name__ == "__main__":
    main()
