"""Where trials and runs are kept. The tests against real servers are in tests/cluster."""

import sqlite3
from contextlib import closing

import optuna
import pytest

from gec_study import Float, GecStudyError, Study
from gec_study.home.home import Home
from gec_study.home.identity import Identity
from gec_study.home.servers import cause_of, server_address, without_passwords
from gec_study.search.optuna_study import Search
from gec_study.tracking.log_batches import LogBatch
from gec_study.tracking.records import STUDY, Record
from gec_study.tracking.write_queue import WriteQueue
from gec_study.tracking.writer import Tracker

OPTUNA = "GEC_STUDY_OPTUNA_URI"
SEARCH = Study("s", lambda rate, seed: None, space={"rate": Float(0, 1)})


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://me:xq7@db:5432/optuna", "postgresql://me:***@db:5432/optuna"),
        ("postgresql://me:12/xq7 z@db/optuna", "postgresql://me:***@db/optuna"),
        ("postgresql://me@lab:xq7@db/optuna", "postgresql://me@lab:***@db/optuna"),
        ("postgresql://db/o?password=xq7@z&user=me", "postgresql://db/o?password=***&user=me"),
        ("https://me:xq7@z@lab/mlflow", "https://me:***@lab/mlflow"),
        ("me:xq7@lab:5000", "me:***@lab:5000"),
        ("http://lab:5000/user/me@lab", "http://lab:5000/user/me@lab"),
    ],
)
def test_an_address_is_shown_without_its_password(address, shown, monkeypatch):
    monkeypatch.setenv(OPTUNA, address)
    assert without_passwords(f"No answer from {address} today") == f"No answer from {shown} today"
    assert not any("xq" in cause_of(OSError("." * n + address)) for n in range(260, 300))


@pytest.mark.parametrize("address", ["postgresql://me:a@xq7@db/o", "https://me:xq7/a@lab"])
def test_a_password_that_would_be_misread_is_refused(address, monkeypatch):
    monkeypatch.setenv(OPTUNA, address)
    with pytest.raises(GecStudyError, match=f"{OPTUNA}.*%40") as refusal:
        server_address(OPTUNA)
    assert "xq7" not in str(refusal.value)


def test_an_address_that_is_none_is_one_error(tmp_path, monkeypatch):
    monkeypatch.setenv(OPTUNA, "optuna.db")
    with pytest.raises(GecStudyError, match=f"(?s)cannot open optuna.db.*{OPTUNA}"):
        Search(SEARCH, Home.at(tmp_path))


def test_a_study_is_not_continued_without_its_trials(tmp_path, monkeypatch):
    home = Home.at(tmp_path)

    def claim():
        Identity(SEARCH.name, home).claim(Search(SEARCH, home).stored)

    claim()
    monkeypatch.setenv(OPTUNA, f"sqlite:///{tmp_path}/other.db")
    with pytest.raises(GecStudyError, match=r"trials of s are not in .*other.db"):
        claim()
    monkeypatch.setenv(OPTUNA, f"sqlite:///{tmp_path}/copy.db")
    optuna.copy_study(
        from_study_name="s", from_storage=home.own_optuna_uri, to_storage=home.optuna_uri
    )
    claim()


def test_what_optuna_refused_is_written_later_and_once(tmp_path, monkeypatch):
    monkeypatch.setenv(OPTUNA, f"sqlite:///{tmp_path}/busy.db?timeout=0")
    monkeypatch.setattr("gec_study.search.stored_trials.RETRY_AFTER", 0)
    search = Search(SEARCH, Home.at(tmp_path))
    search.ask()
    with closing(sqlite3.connect(tmp_path / "busy.db")) as rival:
        rival.execute("BEGIN EXCLUSIVE")
        search.tell(0, 0.5)
        point = search.ask().params
        assert "locked" in search.stored.trouble
    assert search.stored.catch_up()
    first, second = Search(SEARCH, Home.at(tmp_path)).trials
    assert (first.value, second.params) == (0.5, point)


def test_a_run_that_cannot_be_written_holds_up_no_other(tmp_path, read_runs):
    home = Home.at(tmp_path)
    queue = WriteQueue(home, "s", "me", print)
    gone = {"model": lambda scratch: LogBatch(0, files={scratch / "gone": ""})}
    queue.send(Record(STUDY, "s", "FINISHED", None))
    queue.send(Record("bad", "bad", "FINISHED", batches=gone))
    queue.send(Record("good", "good", "FINISHED"))
    with pytest.raises(GecStudyError, match="gone"):
        queue.close(patience=0)
    statuses = {name: run.info.status for name, run in read_runs("s", home).runs.items()}
    assert statuses == {"study": "FINISHED", "bad": "KILLED", "good": "FINISHED"}


def test_a_run_that_a_late_request_doubled_is_removed(tmp_path, read_runs):
    home = Home.at(tmp_path)
    tracker = Tracker(home, "s")
    tracker.write(Record(STUDY, "s", "RUNNING", None, params={"seeds": 1}))
    tracker.client.create_run(tracker.experiment_id, tags={"gec.id": STUDY})
    Tracker(home, "s")
    assert read_runs("s", home).runs[STUDY].info.run_id == tracker.run_id(STUDY)
