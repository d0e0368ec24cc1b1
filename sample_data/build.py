"""Build the sample exports `before` and `after`: python sample_data/build.py [FOLDER]"""

import gzip
import json
import random
import sys
import uuid
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from scenarios import SCENARIOS, Turn
from strands_spans import SECOND, Conversation, Record, split_content

TRIALS = 5
SPLIT_TRIALS = 3  # The agent moves to unified telemetry after these, so that one export shows both forms.
SECONDS_BETWEEN_SESSIONS = 40
TIMEOUT_RATE = 0.025
SKIPPED_LOOKUP_RATE = 0.2
# Log group (as a folder name) and stream.
SHARED_SPANS = ("aws-spans", "default")
AGENT_EVENTS = ("order_support", "otel-rt-logs")
AGENT_SPANS = ("order_support", "spans")


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    start: datetime
    dropped_tool: str | None = None


RELEASES = [
    Release("before", "1.4.0", datetime(2026, 9, 21, 9, tzinfo=UTC)),
    Release("after", "1.5.0", datetime(2026, 9, 28, 9, tzinfo=UTC), dropped_tool="track_shipment"),
]


def as_played(turn: Turn, release: Release, rng: random.Random) -> Turn:
    """The turn with the release's fault, and the mishaps that any release has."""
    steps = [calls for calls in turn.steps if calls[0].name != release.dropped_tool]
    answer = turn.guess if turn.guess and steps != turn.steps else turn.answer
    if len(steps) > 1 and steps[1][0].name == "add_note" and rng.random() < SKIPPED_LOOKUP_RATE:
        steps = steps[1:]  # Saves the note without looking the order up.
    played = []
    for calls in steps:
        if len(calls) == 1 and rng.random() < TIMEOUT_RATE:
            played.append([replace(calls[0], result="upstream service timed out", failed=True)])
        played.append(calls)
    return replace(turn, steps=played, answer=answer)


def log_streams(release: Release) -> dict[tuple[str, str], list[Record]]:
    streams = defaultdict(list)
    start = int(release.start.timestamp()) * SECOND
    for trial in range(TRIALS):
        for scenario in SCENARIOS:
            rng = random.Random(f"{release.name}/{scenario.id}/{trial}")
            session_id = f"{scenario.id}-{uuid.UUID(int=rng.getrandbits(128), version=4)}"
            start += SECONDS_BETWEEN_SESSIONS * SECOND + rng.randrange(SECOND)
            conversation = Conversation(session_id, start, release.version, rng)
            for turn in scenario.turns:
                conversation.play(as_played(turn, release, rng))
            if trial >= SPLIT_TRIALS:
                streams[AGENT_SPANS] += conversation.spans
                continue
            for span, content in map(split_content, conversation.spans):
                streams[SHARED_SPANS].append(span)
                streams[AGENT_EVENTS] += [content] if content else []
    return streams


def export_line(record: Record) -> str:
    time = datetime.fromtimestamp((record.get("endTimeUnixNano") or record["timeUnixNano"]) / SECOND, UTC)
    stamp = time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return f"{stamp} {json.dumps(record, ensure_ascii=False, separators=(',', ':'))}\n"


def references() -> Record:
    scenarios = [
        {
            "scenario_id": scenario.id,
            "turns": [{"input": turn.prompt, "expected_response": turn.answer} for turn in scenario.turns],
            "expected_trajectory": [call.name for turn in scenario.turns for calls in turn.steps for call in calls],
            "assertions": [scenario.assertion],
        }
        for scenario in SCENARIOS
    ]
    return {"scenarios": scenarios}


def write_export(release: Release, folder: Path) -> None:
    """One export task for each log group, laid out as CloudWatch leaves it in S3."""
    for (group, stream), records in log_streams(release).items():
        task_id = uuid.UUID(int=random.Random(f"{release.name}/{group}").getrandbits(128), version=4)
        part = folder / group / str(task_id) / stream / "000000.gz"
        part.parent.mkdir(parents=True, exist_ok=True)
        part.write_bytes(gzip.compress("".join(map(export_line, records)).encode(), mtime=0))
        (folder / group / "aws-logs-write-test").write_text("Permission Check Successful")
    (folder / "references.json").write_bytes(json.dumps(references(), ensure_ascii=False, indent=2).encode() + b"\n")


if __name__ == "__main__":
    for each in RELEASES:
        write_export(each, (Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent) / each.name)
