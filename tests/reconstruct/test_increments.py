"""Runs share staged files and built slices, and sharing never changes a table."""

import gzip
import random
from datetime import timedelta

import pytest

from support.recordings import ROWS
from support.sampling import sampled
from support.spans import Trace
from support.tables import RECONSTRUCTED, contents_of
from support.telemetry import START, Session, Tool, Turn, records, write_archive, write_records
from tracegrade.reconstruct import dealing, slicing, staging
from tracegrade.store import Store, resources
from tracegrade.store.database import Database, Macros


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(slicing, "SLICE_BYTES", 100_000)


def shared(store, kind):
    return {path.name for path in (store / kind).iterdir()}


@pytest.mark.parametrize("seed", sampled(range(1, 4), every=3))
def test_any_sequence_of_increments_equals_one_full_load(load_run, tmp_path, seed):
    rng = random.Random(seed)
    files = [path for row in rng.sample(ROWS, 3) for path in sorted((row / "split").iterdir())]
    lines = [line for path in files for line in gzip.decompress(path.read_bytes()).splitlines(keepends=True)]
    (archive := tmp_path / "archive").mkdir()
    for _ in range(2):
        (archive / f"{rng.randrange(2)}.jsonl").write_bytes(b"".join(rng.sample(lines, len(lines) // 2)))
        load_run(archive, store=tmp_path / "store")
    seen = {line for path in archive.iterdir() for line in path.read_bytes().splitlines(keepends=True)}
    (archive / "rest.jsonl").write_bytes(b"".join(line for line in lines if line not in seen))
    run = load_run(archive, store=tmp_path / "store")
    assert len(run.manifest.slices) > 2
    assert contents_of(run) == contents_of(load_run(*files))


def test_only_new_files_are_read_and_only_their_slices_rebuilt(load_run, tmp_path):
    store, archive = tmp_path / "store", tmp_path / "archive"
    *early, late = records([Session([Turn("Q", "A")], id="late")])
    write_records(archive / "early.jsonl", early)
    write_archive(archive, [Session(start=START + timedelta(minutes=minute)) for minute in range(1, 300)])
    first = load_run(archive, store=store)
    batches, slices = shared(store, "staged"), shared(store, "built")

    load_run(archive, store=store)
    assert (shared(store, "staged"), shared(store, "built")) == (batches, slices)

    write_records(archive / "late.jsonl", [late])
    second = load_run(archive, store=store)
    assert len(slices) > 2
    assert len(shared(store, "staged") - batches) == len(shared(store, "built") - slices) == 1
    source = "select response_source from turns where session_id = 'late'"
    assert [run.connect().value(source) for run in (first, second)] == ["model", "agent"]


def test_runs_that_share_records_each_have_their_own_rows(load_run, tmp_path):
    archive = write_records(
        tmp_path / "spans.jsonl", Trace("t").agent("Q", "A").chat("chat", 1, 2, "Q", "A").tool("stock", 3, 4).records
    )
    runs = [load_run(archive, store=tmp_path / "store") for _ in range(2)]
    alone = contents_of(runs[0], [*RECONSTRUCTED, "messages", "records"])
    with runs[0].store.connect(runs) as db:
        for name, rows in alone.items():
            assert sorted(map(repr, db.execute(f"select * exclude (run) from {name}").fetchall())) == sorted(rows * 2)
    assert len(alone["messages"]) == 2


@pytest.mark.slow
def test_records_in_no_order_are_dealt_out_to_their_groups_and_give_the_same_tables(load_run, tmp_path, monkeypatch):
    files = [path for row in ROWS[:2] for path in sorted((row / "split").iterdir())]
    expected, deals = contents_of(load_run(*files)), []
    monkeypatch.setattr(slicing, "READS_WORTH_DEALING", 0)
    monkeypatch.setattr(staging, "SMALLEST_BATCH_BYTES", 1)
    monkeypatch.setattr(dealing, "deal", lambda task, deal=dealing.deal: (deals.append(task), deal(task)))
    assert contents_of(load_run(*files)) == expected
    assert len(deals) > 1


def test_a_removed_file_leaves_the_next_run_though_its_batch_stays(load_run, tmp_path):
    for name in ("a", "b"):
        write_archive(tmp_path / "archive", [Session(id=name)], name=f"{name}.jsonl")
    load_run(tmp_path / "archive", store=tmp_path / "store")
    (tmp_path / "archive" / "a.jsonl").unlink()
    db = load_run(tmp_path / "archive", store=tmp_path / "store").connect()
    assert db.rows("select distinct session_id from spans") == [{"session_id": "b"}]


def test_work_cached_under_other_rules_is_not_used(load_run, tmp_path, monkeypatch):
    archive, store = write_archive(tmp_path / "archive", [Session()]), tmp_path / "store"
    first = load_run(archive, store=store).manifest
    monkeypatch.setattr(slicing, "rules_version", lambda: "newer")
    monkeypatch.setattr(staging, "staging_version", lambda: "0123456789")
    second = load_run(archive, store=store).manifest
    assert first.slices != second.slices
    assert first.batches != second.batches


@pytest.mark.parametrize("view", ["staged_fields", "staged_records"])
def test_a_join_streams_the_staged_rows_even_if_the_first_file_is_tiny(view, tmp_path):
    files = (tmp_path / "tiny.parquet", tmp_path / "large.parquet")
    with Database(resources.open_duckdb(tmp_path), Macros()) as db:
        for path, rows in zip(files, (1, 100_000), strict=True):
            db.execute(f"copy (select range as record_id, 'text' as record from range({rows})) to '{path}'")
        dealing.RecordFiles(files, files).attach(db)
        db.execute("create table wanted as select 2 * range as record_id from range(50_000)")
        ((_, plan),) = db.execute(f"explain (format json) from {view} join wanted using (record_id)").fetchall()
    assert plan.index("READ_PARQUET") < plan.index("SEQ_SCAN")  # The side that is held comes second.


def test_a_machine_of_many_cores_uses_as_many_as_the_memory_allows(monkeypatch):
    monkeypatch.setattr(resources, "usable_cores", lambda: 64)
    assert [resources.usable_workers(mib * 2**20) for mib in (100, 1536, 65536)] == [1, 6, 64]


@pytest.mark.slow
def test_slices_that_do_not_fit_in_memory_together_are_built_apart(load_run, tmp_path, monkeypatch):
    monkeypatch.setattr(slicing, "SLICE_BYTES", 64 * 2**20)
    monkeypatch.setattr(slicing, "RECORD_BYTES_PER_BYTE_OF_MEMORY", 1000)
    rng = random.Random(1)
    sessions = [Session([Turn(tools=[Tool("fetch", {}, rng.randbytes(500_000).hex())])]) for _ in range(120)]
    run = load_run(write_archive(tmp_path / "archive", sessions), memory=resources.usable_cores() * 300 * 2**20)
    assert run.connect().value("select sum(length(result)) from tool_calls") == 120 * 10**6


@pytest.mark.slow
def test_large_records_are_read_a_few_at_a_time(load_run, tmp_path):
    trace = Trace("large").agent("Q", "A", end=500)
    for step in range(400):
        trace.chat(f"chat {step}", step, step + 1, attributes={"note": f"{step:04} " * 200_000})
    memory = 512 * 2**20
    run = load_run(write_records(tmp_path / "spans.jsonl", trace.records), memory=memory)
    db = Store(run.store.root, memory).connect([run])
    assert db.value("select model_call_count from turns") == 400
    assert db.value("select sum(length(attributes ->> 'note')) from spans") == 400 * 10**6
