import pytest

from support.scoring import rows, score
from support.telemetry import Session, Turn
from tracegrade.errors import UsageError
from tracegrade.evaluators import plan_scoring, resolve_id
from tracegrade.settings import Settings, load_settings

KNOWN = ["Builtin.Correctness", "Check.NoLoop", "ThirdParty.DeepEval.Bias", "Imported.Check.NoLoop", "correctness"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("builtin.CORRECTNESS", "Builtin.Correctness"),
        ("Correctness", "correctness"),
        (" noloop", "Check.NoLoop"),
        ("check.noloop", "Check.NoLoop"),
        ("bias", "ThirdParty.DeepEval.Bias"),
        ("deepeval.bias", "ThirdParty.DeepEval.Bias"),
        ("imported.check.noloop", "Imported.Check.NoLoop"),
    ],
)
def test_prefix_and_case_are_optional(typed, meant):
    assert resolve_id(typed, KNOWN) == meant


def test_an_ambiguous_name_is_not_guessed():
    with pytest.raises(UsageError, match=r"could mean Builtin\.Cost or Check\.Cost"):
        resolve_id("cost", ["Check.Cost", "Builtin.Cost"])


def with_query(sql, level="trace", name="mine"):
    return Settings.model_validate({"evaluators": {name: {"sql": sql, "level": level}}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evaluators": ["Corectness"]}, "Did you mean 'Correctness'"),
        ({"evaluators": ["Correctness"]}, "--judge"),
        ({"evaluators": ["TrajectoryInOrderMatch"]}, "--references"),
        ({"minimums": {"Check.NoLop": 1}}, "Did you mean 'Check.NoLoop'"),
        ({"minimums": {"Check.NoLoop": 80}}, "from 0 to 1"),
        ({"references": "absent.json"}, "cannot read the references"),
        ({"config": with_query("select session_id, trace_id, lenght(response) as value from turns")}, "mine.*lenght"),
        ({"config": with_query("select session_id, 1 as value from turns")}, "must select session_id, trace_id and"),
    ],
)
def test_mistakes_show_before_loading(options, message):
    with pytest.raises(UsageError, match=message):
        plan_scoring(load_settings(options), [])


def test_a_users_query_is_summed_up_like_any_other(tmp_path):
    config = with_query("select session_id, trace_id, length(response) < 5 as value from turns")
    stored = score(tmp_path, [Session([Turn(response="Yes"), Turn(), Turn(crashed=True)])], config=config)
    assert rows(stored, "select mean, scored, skipped from summary where evaluator = 'mine'") == [(0.5, 2, 1)]


def test_a_users_query_must_name_real_targets(tmp_path):
    with pytest.raises(UsageError, match="not in `sessions`: session_id = 'nobody'"):
        score(tmp_path, [Session()], config=with_query("select 'nobody' as session_id, 1 as value", "session"))
