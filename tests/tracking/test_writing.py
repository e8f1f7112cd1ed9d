import pytest

from gec_study import GecStudyError
from gec_study.home.home import Home
from gec_study.tracking.client import all_runs
from gec_study.tracking.log_batches import LogBatch
from gec_study.tracking.records import STUDY, Record
from gec_study.tracking.write_queue import WriteQueue
from gec_study.tracking.writer import Tracker


def runs_in(home):
    tracker = Tracker(home, "s")
    return list(all_runs(tracker.client, tracker.experiment_id))


def test_a_run_that_cannot_be_written_holds_up_no_other(tmp_path):
    home = Home.at(tmp_path)
    queue = WriteQueue(home, "s", "me", print)
    gone = {"model": lambda scratch: LogBatch(0, files={scratch / "gone": ""})}
    queue.send(Record(STUDY, "s", "FINISHED", None))
    queue.send(Record("bad", "bad", "FINISHED", batches=gone))
    queue.send(Record("good", "good", "FINISHED"))
    with pytest.raises(GecStudyError, match="gone"):
        queue.close(patience=0)
    statuses = {run.data.tags["gec.id"]: run.info.status for run in runs_in(home)}
    assert statuses == {"study": "FINISHED", "bad": "KILLED", "good": "FINISHED"}


def test_a_run_that_a_late_request_doubled_is_removed(tmp_path):
    home = Home.at(tmp_path)
    tracker = Tracker(home, "s")
    tracker.write(Record(STUDY, "s", "RUNNING", None, params={"seeds": 1}))
    tracker.client.create_run(tracker.experiment_id, tags={"gec.id": STUDY})
    assert [run.info.run_id for run in runs_in(home)] == [tracker.run_id(STUDY)]
