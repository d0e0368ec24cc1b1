import gzip
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parents[2] / "sample_data"


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {
        p.relative_to(folder): gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files
    }


@pytest.mark.slow
def test_the_committed_samples_are_what_the_script_builds(tmp_path):
    subprocess.run([sys.executable, SAMPLES / "build.py", tmp_path], check=True)
    for name in ("before", "after"):
        built = contents(tmp_path / name)
        assert len(built) == 6
        assert built == contents(SAMPLES / name)


def test_the_samples_split_content_as_adot_did(monkeypatch):
    monkeypatch.syspath_prepend(SAMPLES)
    from strands_spans import read_recorded, split_content

    spans, records = zip(*map(split_content, read_recorded("unified.jsonl.gz")), strict=True)

    assert list(spans) == read_recorded("split/spans.jsonl.gz")
    assert [r["body"] for r in records if r] == [r["body"] for r in read_recorded("split/events.jsonl.gz")]
