"""Scores and sessions as Parquet in S3, partitioned by the day on which the session ended."""

import re
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tracegrade.archives.aws_session import aws_errors, client
from tracegrade.errors import UsageError
from tracegrade.progress import Progress
from tracegrade.store import Database, literal, tables

# What each table's rows are read from. Each source also has the session's `ended_at`.
_SOURCES = {
    "scores": "published_scores",
    "session_scores": "session_scores inner join sessions using (run, session_id)",
    "sessions": "sessions",
}
_ATHENA_TYPES = {"varchar": "string", "varchar[]": "array<string>", "integer": "int"}
_DESTINATION = re.compile(r"s3://([a-z0-9][a-z0-9.-]{2,62})(?:/([\w!.*()/=-]*))?", re.ASCII)


@dataclass(frozen=True)
class TablesPublication:
    objects: list[str]
    athena_ddl: str


def parse_destination(to: str) -> tuple[str, str]:
    """The bucket, and the prefix: empty, or ending in a slash."""
    if not (found := _DESTINATION.fullmatch(to)):
        raise UsageError(f"cannot publish to {to!r}. Use s3://BUCKET/PREFIX, in letters, digits and . _ - = /")
    prefix = (found[2] or "").strip("/")
    return found[1], prefix and f"{prefix}/"


def publish_tables(db: Database, to: str, fingerprint: str, progress: Progress) -> TablesPublication:
    """Objects are named by the fingerprint, so publishing the same scores again replaces them and adds no row."""
    bucket, prefix = parse_destination(to)
    s3, objects = client("s3"), []
    with TemporaryDirectory() as scratch, progress.task("Publishing tables", len(_SOURCES)) as advance:
        for table, source in _SOURCES.items():
            folder = Path(scratch, table)
            columns = ", ".join(f'"{column.name}"' for column in tables()[table].columns)
            db.execute(
                f"copy (select {columns}, ended_at::date as date from {source}) "
                f"to {literal(folder)} (format parquet, partition_by (date))"
            )
            for day in sorted(folder.glob("date=*")):
                key, merged = f"{prefix}{table}/{day.name}/{fingerprint}.parquet", Path(scratch, "day.parquet")
                # DuckDB may write a day in several files, and not the same number each time.
                rows = f"select * from read_parquet({literal(day / '*.parquet')}, hive_partitioning = false)"
                db.execute(f"copy ({rows}) to {literal(merged)} (compression zstd)")
                with aws_errors(f"write s3://{bucket}/{key}"), merged.open("rb") as file:
                    s3.put_object(Bucket=bucket, Key=key, Body=file)
                objects.append(f"s3://{bucket}/{key}")
            advance(1)
    return TablesPublication(objects, "\n".join(_ddl(table, f"s3://{bucket}/{prefix}{table}/") for table in _SOURCES))


def _ddl(table: str, location: str) -> str:
    """With partition projection, so that a new day needs no repair of the table."""
    columns = ",\n".join(f"    `{c.name}` {_ATHENA_TYPES.get(c.type, c.type)}" for c in tables()[table].columns)
    return f"""\
create external table if not exists tracegrade_{table} (
{columns}
)
partitioned by (`date` string)
stored as parquet
location '{location}'
tblproperties (
    'projection.enabled' = 'true',
    'projection.date.type' = 'date',
    'projection.date.format' = 'yyyy-MM-dd',
    'projection.date.range' = '2023-01-01,NOW'
);
"""
