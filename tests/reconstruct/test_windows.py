from datetime import UTC, datetime, timedelta

import pytest

import tracegrade
from support.telemetry import Session, Turn, write_archive
from tracegrade.errors import UsageError
from tracegrade.reconstruct.window import window
from tracegrade.settings.load import LoadSettings

MIDNIGHT = datetime(2026, 9, 22, tzinfo=UTC)


@pytest.fixture(scope="module")
def selected(load_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("windows")
    sessions = [
        Session(id="noon", start=MIDNIGHT - timedelta(hours=12), service="other"),
        Session(id="ends-at-midnight", start=MIDNIGHT - timedelta(seconds=1)),
        Session([Turn(), Turn()], id="crosses", start=MIDNIGHT - timedelta(minutes=5), pause_seconds=600),
        Session([Turn(), Turn()], id="resumes", start=MIDNIGHT - timedelta(hours=1), pause_seconds=3 * 3600),
    ]
    archive = write_archive(folder / "archive", sessions)

    def selected(**options):
        db = load_run(archive, store=folder / "store", **options).connect()
        return {row["session_id"]: row["turn_count"] for row in db.rows("select * from sessions")} or db.value(
            "select kind from findings"
        )

    return selected


def test_consecutive_nights_neither_split_nor_repeat_a_session(selected):
    assert selected(since="2026-09-21", until="2026-09-22") == {"noon": 1}
    assert selected(since="2026-09-22", until="2026-09-23") == {"ends-at-midnight": 1, "crosses": 2, "resumes": 2}


def test_filters_keep_whole_sessions(selected):
    assert selected(services=["other"]) == {"noon": 1}
    assert selected(sessions=["crosses"]) == {"crosses": 2}


@pytest.mark.parametrize("options", [{"sessions": ["absent"]}, {"until": "2020-01-01"}])
def test_an_empty_selection_is_explained(selected, options):
    assert selected(**options) == "nothing_selected"


COVERED = "The input covers 2026-09-22T00:00:00Z to 2026-09-22T06:00:01Z."
MORNING = [Session(start=MIDNIGHT), Session(start=MIDNIGHT + timedelta(hours=6))]


def explanation(run):
    return run.connect().value("select summary from findings where kind = 'nothing_selected'")


@pytest.mark.parametrize("since", ["2026-09-22T07:00:00Z", "2026-12-01T00:00:00Z"])
def test_an_empty_window_shows_the_times_that_the_input_covers(load_run, tmp_path, since):
    run = load_run(write_archive(tmp_path / "archive", MORNING), since=since)
    assert explanation(run).endswith(f"The window is from {since}. {COVERED}")


def test_a_misspelt_service_shows_those_of_the_input(load_run, tmp_path):
    archive = write_archive(tmp_path / "archive", [Session(service="shop"), Session(service="desk")])
    assert explanation(load_run(archive, services=["shopp"])).endswith("Its services are desk, shop.")


def test_an_empty_window_over_a_stored_run_shows_its_times(tmp_path):
    options = {"store": tmp_path / "store", "report": False}
    tracegrade.run(write_archive(tmp_path / "archive", MORNING), name="whole", **options)
    assert explanation(tracegrade.run("whole", until="2026-09-01", **options).run).endswith(COVERED)


@pytest.mark.parametrize("asked", [{}, {"since": "2026-09-21", "until": "2026-09-24"}])
def test_a_run_that_is_scored_again_claims_no_wider_window_than_it_holds(tmp_path, asked):
    options = {"store": tmp_path / "store", "report": False}
    archive = write_archive(tmp_path / "archive", MORNING)
    tracegrade.run(archive, name="day", since="2026-09-22", until="2026-09-23", **options)
    load = tracegrade.run("day", **asked, **options).run.manifest.settings["load"]
    assert (load["since"], load["until"]) == ("2026-09-22T00:00:00+00:00", "2026-09-23T00:00:00+00:00")


def test_an_empty_window_shows_the_dated_prefixes_that_it_skipped(load_run, tmp_path):
    for day in (22, 23):
        (folder := tmp_path / "archive" / f"dt=2026-09-{day}").mkdir(parents=True)
        (folder / "part").write_text("{}")
    run = load_run(tmp_path / "archive", since="2026-12-01")
    assert explanation(run).endswith("Files under prefixes dated 2026-09-22 to 2026-09-23 were not read.")


def test_a_recent_end_is_moved_back_by_the_idle_time_and_lag():
    moved = window(LoadSettings(until="0s")).until
    assert timedelta(minutes=30) <= datetime.now(UTC) - moved < timedelta(minutes=35)


def test_a_window_that_ends_before_it_starts_is_refused():
    with pytest.raises(UsageError, match="must be earlier"):
        window(LoadSettings(since="2026-09-22", until="2026-09-21"))
