"""Fingerprints of the code behind cached work, so that an upgrade never serves what older rules made."""

from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path

import duckdb

from tracegrade.store.schema import SQL_FOLDER

_PACKAGE = Path(__file__).parents[1]
_STAGING_MACROS = ("hex_id", "plausible_ns", "is_model_name")


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def _digest_of(folder: Path, *patterns: str) -> str:
    return digest(*(path.read_bytes() for pattern in patterns for path in sorted(folder.glob(pattern))))


@cache
def staging_version() -> str:
    return digest(
        # Staged keys come from their hash functions, which may change.
        duckdb.__version__,
        version("polars"),
        _digest_of(_PACKAGE, "archives/**/*.py", "reconstruct/stage_batch.py"),
        _digest_of(SQL_FOLDER, "unwrap/**/*.sql", "stage/*.sql", *(f"macros/{name}.sql" for name in _STAGING_MACROS)),
    )


@cache
def rules_version() -> str:
    return digest(
        _digest_of(_PACKAGE, "reconstruct/build_slices.py", "reconstruct/prices.py"),
        _digest_of(SQL_FOLDER, "rules/*.sql", "macros/*.sql", "reconstruct/*.sql"),
    )


def code_version() -> str:
    return digest(staging_version(), rules_version())
