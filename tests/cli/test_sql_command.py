import csv
import io
import json
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import tracegrade
from support.recordings import FIXTURES
from support.telemetry import Session, write_archive
from tracegrade.cli import console
from tracegrade.store import tables
from tracegrade.store.querying import named_queries


@pytest.fixture
def ask(in_shop):
    def rows(*words, **given):
        done = in_shop("sql", *words, "--format", "json", **given)
        assert done.exit_code == 0, done.stderr
        return json.loads(done.stdout, parse_constant=pytest.fail)

    return rows


def test_tables_span_runs_unless_narrowed(ask):
    query = "select (select count(*) from turns) as seen, (select count(*) from latest.turns) as newest"
    assert ask(query) == [{"seen": 7, "newest": 3}]
    assert ask(query, "--run", "monday") == [{"seen": 4, "newest": 4}]
    assert ask(query, "--run", "tuesday", "--run", "monday") == [{"seen": 7, "newest": 4}]
    assert ask("use latest; select count(*) as seen from turns;") == [{"seen": 3}]


def test_latest_holds_one_run_in_every_table(ask):
    runs = " union ".join(f'select run from LATEST."{table}"' for table in tables())
    assert ask(runs) == [{"run": "tuesday"}]


def test_total_over_several_runs_is_pointed_out(in_shop):
    assert "spans all 2 runs" in in_shop("sql", "select count(*) from sessions").stderr
    assert "spans all 2 runs" in in_shop("sql", "from latest.turns join sessions using (session_id)").stderr
    assert in_shop("sql", "select count(*) as turns from latest.sessions").stderr == ""


def test_empty_answer_names_the_run_it_looked_at(in_shop):
    assert "tuesday" in in_shop("sql", "from latest.tool_calls where name = 'track'").stderr


def test_columns_that_overflow_a_terminal_go_one_a_line(in_shop, monkeypatch):
    monkeypatch.setattr(console.out, "_force_terminal", True)
    monkeypatch.setattr(console.out, "_color_system", None)
    monkeypatch.setattr(console.out, "_width", 30)
    assert in_shop("sql", "select 1 as a, 'x' as b").stdout == "a  b\n1  x\n"
    wide = in_shop("sql", "select 1 as input_tokens, null as output_tokens, 'a\nb' as answer")
    assert wide.stdout == "input_tokens   1\noutput_tokens  NULL\nanswer         a\n               b\n\n"


def test_json_keeps_values(ask):
    query = """select 2::hugeint << 100 as huge, 9007199254740993 as big, ['nan'::double, 1] as odd, 'NaN' as word,
        '{"a": [1]}'::json as "it's", null as nothing, 1 as twin, 2 as twin, date '2026-09-21' as day"""
    assert ask(query) == [
        {"huge": 2**101, "big": 2**53 + 1, "odd": [None, 1], "word": "NaN", "it's": {"a": [1]}, "nothing": None}
        | {"twin": 1, "twin_1": 2, "day": "2026-09-21"}
    ]
    assert ask("select 1 where false") == []
    assert ask("select range as n from range(5000) order by n desc") == [{"n": n} for n in range(4999, -1, -1)]


def test_query_may_begin_with_a_comment(ask):
    assert ask("-- how high = a\nselect 1 as a") == [{"a": 1}]


def test_query_on_standard_input_may_come_from_windows(ask):
    assert ask("-", input="\ufeff-- one\r\nselect 'é' as a;\r\n".encode()) == [{"a": "é"}]


def test_csv_keeps_numbers_and_disarms_formulas(in_shop):
    done = in_shop("sql", "select -1 as n, '=1+1' as f, 'a,\"b\"\nc' as t, ['x'] as l, null as z", "--format", "csv")
    assert list(csv.reader(io.StringIO(done.stdout))) == [
        ["n", "f", "t", "l", "z"],
        ["-1", "'=1+1", 'a,"b"\nc', '["x"]', ""],
    ]


def test_parquet_keeps_big_sums_exact(in_shop):
    done = in_shop("sql", "select sum(9007199254740993) as total, '=1' as text", "--format", "parquet")
    assert pl.read_parquet(done.stdout_bytes).rows() == [(Decimal(2**53 + 1), "=1")]


def test_trace_text_stays_text(in_shop, ask, shop):
    query = "select user_prompt as said from latest.turns where session_id = 'both' and turn_index = 0"
    assert in_shop("sql", query).stdout == "said\n\\x1b[2J[bold]=HYPERLINK(1)\nPassed  all\n"
    assert ask(query) == [{"said": shop.hostile}]


def test_table_says_what_it_leaves_out(in_shop):
    done = in_shop("sql", "from range(100000)")
    assert len(done.stdout.splitlines()) == 501
    assert "first 500 rows" in done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["selec 1"], "syntax error"),
        (["--tabels"], "neither SQL nor"),
        (["from turns", "--formt", "json"], "--formt"),
        (["from turn"], "Did you mean 'turns'"),
        (['from "mon-day".turns'], "--run mon-day"),
        (["select nope from sessions"], "nope"),
        (["select session_id::int from sessions", "--format", "csv"], "Conversion"),
        (["failing_tool"], "Did you mean 'failing_tools'"),
        (["from runs", "--run", "mondy"], "Did you mean 'monday'"),
        (["--tables", "turn"], "Did you mean 'turns'"),
    ],
)
def test_mistakes_are_exit_2(in_shop, words, said):
    done = in_shop("sql", *words)
    assert done.exit_code == 2
    assert said in done.stderr


def test_query_without_a_store_makes_none(command, tmp_path):
    done = command("sql", "from runs")
    assert done.exit_code == 2
    assert "tracegrade run" in done.stderr
    assert not list(tmp_path.iterdir())


def test_copy_without_raw_records_answers_all_else(command, shop):
    shutil.copytree(shop.store, ".tracegrade", ignore=shutil.ignore_patterns("staged"))
    done = command("sql", "select count(*) as spans, count(*) as records from latest.turns", "--format", "json")
    assert json.loads(done.stdout) == [{"spans": 3, "records": 3}]
    for query in ("from latest.messages", "select count(*) from turns join spans using (trace_id) where name = 'a'"):
        done = command("sql", query)
        assert (done.exit_code, "staged/" in done.stderr) == (2, True)
    words = [sys.executable, "-m", "tracegrade", "sql"]
    shell = subprocess.run(words, input=".mode csv\nselect count(*) as n from turns;", capture_output=True, text=True)
    assert (shell.returncode, shell.stdout.split(), "staged/" in shell.stderr) == (0, ["n", "7"], True)


def test_columns_are_as_described(in_shop, ask):
    listed = in_shop("sql", "--tables").stdout
    found = ask("select table_name, column_name from information_schema.columns where table_schema = 'main'")
    for table in tables().values():
        assert [row["column_name"] for row in found if row["table_name"] == table.name] == [
            column.name for column in table.columns
        ]
        assert table.description in listed
        described = in_shop("sql", "--tables", f"latest.{table.name}").stdout
        assert all(column.description and column.description in described for column in table.columns)


ANSWERS = {
    "common_paths": {"trajectory": ["lookup"], "sessions": 1, "share": 0.5, "example_session": "both"},
    "cost_by_model": {"model": "unpriced", "calls": 3, "known_cost_usd": None, "calls_of_unknown_cost": 3},
    "costliest_sessions": {"session_id": "both", "input_tokens": 300},
    "failed_turns": {"cause": "The model is overloaded", "turns": 1},
    "failing_scenarios": {"scenario_id": "refund", "evaluator": "Check.ToolSucceeded", "short_trials": 1},
    "failing_tools": {"tool": "lookup", "calls": 3, "failures": 2, "commonest_error": "timed out"},
    "repeated_calls": {"tool": "lookup", "arguments": {"id": "A-1"}, "calls": 2},
    "score_changes": {"evaluator": "Check.TurnAnswered", "mean_before": 1, "change": -0.5, "run_before": "monday"},
    "scores_by_day": {"day": "2026-09-21", "evaluator": "Check.TurnAnswered", "mean": 0.75, "sessions": 4},
    "scores_by_model": {"evaluator": "Check.TurnAnswered", "models": ["unpriced"], "mean": 0},
    "slow_tools": {"tool": "lookup", "calls": 3, "total_s": 3},
    "slow_turns": {"session_id": "both", "turn_index": 1, "duration_ms": 1000},
    "span_attributes": {"attribute": "tool.name", "spans": 3, "roles": ["tool"]},
    "tool_changes": {"tool": "track", "share_before": 0.6667, "share_after": 0, "run_before": "monday"},
}


@pytest.mark.parametrize("name", named_queries())
def test_named_query(ask, name):
    assert ANSWERS[name] in [{column: row[column] for column in ANSWERS[name]} for row in ask(name)]


def test_named_queries_give_the_same_rows_in_the_shell_whichever_schema_is_in_use(shop, ask, tmp_path):
    copies = "".join(f"copy (from queries.{name}) to '{name}.json' (array);\n" for name in named_queries())
    words = [sys.executable, "-m", "tracegrade", "sql", "--store", shop.store]
    subprocess.run(words, input=f"use latest;\n{copies}", text=True, check=True, cwd=tmp_path)
    for name in named_queries():
        assert json.loads((tmp_path / f"{name}.json").read_text()) == ask(name), name


def test_cost_by_model_counts_an_agent_that_records_only_its_totals(command):
    recorded = FIXTURES / "recorded/claude-agent-sdk__openinference/otlp.jsonl.gz"
    made = tracegrade.run(recorded, write_archive(Path("export"), [Session()]), report=False)
    turns = made.turns.filter(token_source="agent")
    claude, other = json.loads(command("sql", "cost_by_model", "--format", "json").stdout)
    assert (claude["model"], claude["calls"], claude["agent_totals"]) == ("claude-sonnet-4-6", None, len(turns))
    assert claude["input_tokens"] == turns["input_tokens"].sum()
    assert claude["known_cost_usd"] == pytest.approx(turns["cost_usd"].sum(), abs=1e-6)
    assert (other["model"], other["calls"], other["agent_totals"], other["input_tokens"]) == ("gpt-4o-mini", 1, 0, 100)
