import inspect
import subprocess
import sys
from datetime import timedelta
from importlib import import_module

import polars as pl
import pytest

import tracegrade
from support.telemetry import Session, Tool, Turn, write_archive


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    turns = [Turn("One", tools=[Tool("lookup", {"id": 1})]), Turn("Two")]
    archive = write_archive(folder / "export", [Session(turns, id="s-1"), Session(id="s-10")])
    return tracegrade.run(archive, store=folder / "store", report=False)


def test_tables_are_frames(result):
    assert (result.exit_code, result.session_count, result.report_folder) == (0, 2, None)
    assert result.sessions.sort("session_id")["trajectory"].to_list() == [["lookup"], []]
    assert result.tool_calls["arguments"].str.json_path_match("$.id").to_list() == ["1"]
    with pytest.raises(AttributeError, match="Did you mean 'turns'"):
        _ = result.turn


def test_every_public_function_shows_its_signature():
    functions = filter(inspect.isfunction, (getattr(tracegrade, name) for name in tracegrade.__all__))
    signatures = {each.__name__: inspect.signature(each) for each in (*functions, tracegrade.RunResult)}
    assert "query" in signatures["sql"].parameters


def test_a_source_may_start_with_a_tilde(tmp_path):
    write_archive(tmp_path / "~old export", [Session()])
    assert tracegrade.run("~old export", report=False).session_count == 1


def test_sql_gives_frames_and_usage_errors(result):
    store = result.run.store.root
    total = tracegrade.sql("select sum(input_tokens) as tokens from turns", run=result.name, store=store)
    assert total.select(pl.col("tokens") / 3).item() == pytest.approx(400 / 3)
    assert total["tokens"].dtype.is_integer()
    with pytest.raises(tracegrade.UsageError, match="nope"):
        result.sql("select nope from turns")


def test_a_difference_of_times_is_a_duration(result):
    found = result.sql("select ended_at - started_at as took, duration_ms from turns order by duration_ms desc")
    assert found["took"].to_list() == [timedelta(milliseconds=each) for each in found["duration_ms"]]
    assert found["duration_ms"].is_sorted(descending=True)


def test_show_prefers_the_whole_id(result):
    session = tracegrade.show("s-1", store=result.run.store.root)
    assert session.turns["user_prompt"].to_list() == ["One", "Two"]
    assert [len(frame) for frame in (session.session, session.tool_calls, session.model_calls)] == [1, 1, 3]
    assert session.scores["session_id"].unique().to_list() == ["s-1"]


@pytest.mark.parametrize("sources", [[], [["a", "b"]]])
def test_sources_are_checked(sources):
    with pytest.raises(tracegrade.UsageError, match="source"):
        tracegrade.run(*sources)


def test_every_export_is_callable_even_where_a_subpackage_has_its_name():
    for name in ("tracegrade.compare", "tracegrade.sql"):
        import_module(name)
    assert [name for name in tracegrade.__all__ if not callable(getattr(tracegrade, name))] == []


@pytest.mark.slow
def test_a_run_does_not_import_pandas_where_it_is_installed(tmp_path):
    (tmp_path / "pandas.py").write_text("print('imported pandas')\nraise ImportError\n")
    write_archive(tmp_path / "export", [Session()])
    script = "import tracegrade; print(tracegrade.run('export', store='store').session_count)"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "1\n"
