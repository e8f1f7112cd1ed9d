"""A real `mlflow server` and Optuna's storage, both on a throw-away PostgreSQL on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote
from urllib.request import urlopen

import psutil
import pytest

from gec_study import GecStudyError
from gec_study.home import identity
from gec_study.home.home import Home
from gec_study.search.optuna_study import Search
from gec_study.tracking.records import STUDY, Record
from gec_study.tracking.write_queue import WriteQueue
from tests import needs

from . import grid_study as grid

pytestmark = pytest.mark.cluster

SECRET = "xq7zebra"
PASSWORD = f"{SECRET}@/%{SECRET}"
IN_AN_ADDRESS = quote(PASSWORD, safe="")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, self.port = programs, folder, free_port()
        # It refuses to run as root.
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, **self._user)
        self._run("initdb", "data", "-NU", "team", "-EUTF8", "-Ascram-sha-256", "--pwfile=password")

    def address(self, database, scheme="postgresql"):
        return f"{scheme}://team:{IN_AN_ADDRESS}@127.0.0.1:{self.port}/{database}"

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -F"
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-t", "300", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def create(self, database):
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "team", database)

    def _run(self, program, *arguments):
        environment = os.environ | {"PGPASSWORD": PASSWORD, "LC_ALL": "C"}
        command = [self._programs / program, *arguments]
        subprocess.run(command, cwd=self._folder, env=environment, check=True, **self._user)


class TrackingServer:
    def __init__(self, backend, folder):
        self._backend, self.folder, self.port = backend, folder, free_port()
        self.address = f"http://team:{IN_AN_ADDRESS}@127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
        command += ["--host", "127.0.0.1", "--port", str(self.port)]
        command += ["--backend-store-uri", self._backend, "--artifacts-destination", "artifacts"]
        environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        with (log := self.folder / "log").open("w") as file:
            self._process = psutil.Popen(
                command, cwd=self.folder, env=environment, stdout=file, stderr=file
            )
        grid.wait_until(self._answers, self._process, log)

    def signal(self, number):
        with suppress(psutil.NoSuchProcess):
            for process in [*self._process.children(recursive=True), self._process]:
                process.send_signal(number)

    def stop(self):
        self.signal(signal.SIGKILL)
        self._process.wait()

    def _answers(self):
        with suppress(OSError), urlopen(f"http://127.0.0.1:{self.port}/health", timeout=30):
            return True


@contextmanager
def started(server):
    try:
        server.start()
        yield server
    finally:
        with suppress(subprocess.CalledProcessError):
            server.stop()


@pytest.fixture(scope="module")
def postgres():
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not (initdb := next(filter(None, found), None)):
        needs.skip_without(["PostgreSQL"])
    # Not under pytest's folder, which another user may not enter.
    with (
        TemporaryDirectory(dir="/tmp") as folder,
        started(Postgres(Path(initdb).resolve().parent, Path(folder))) as server,
    ):
        server.create("optuna")
        server.create("mlflow")
        yield server


@pytest.fixture(scope="module")
def mlflow_server(postgres, tmp_path_factory):
    backend = postgres.address("mlflow", "postgresql+psycopg2")
    with started(TrackingServer(backend, tmp_path_factory.mktemp("mlflow"))) as server:
        yield server


@pytest.mark.long
def test_a_study_outlasts_both_servers_and_shows_no_password(
    postgres, mlflow_server, tmp_path, tmp_path_factory
):
    home, log, gates = tmp_path / "home", tmp_path / "log", tmp_path / "gates"
    gates.mkdir()
    for ratio in grid.RATIOS[1:]:
        (gates / str(ratio)).touch()
    team = {
        "MLFLOW_TRACKING_URI": mlflow_server.address,
        "GEC_STUDY_OPTUNA_URI": postgres.address("optuna"),
    }

    def let_through(*numbers):
        for number in numbers:
            (gates / str(grid.RATIOS[number])).unlink()

    def first_is_tracked():
        run = "trial 0 (" in log.read_text() and grid.runs_of(home, **team)[1].get("entry/trial 0")
        return run and run.info.status == "FINISHED"

    with grid.driver(home, log, GRID_GATES=str(gates), **team) as driver:
        grid.wait_until(first_is_tracked, driver, log)
        mlflow_server.stop()
        let_through(1, 2)
        for said in ("MLflow cannot be written", "trial 1 (", "trial 2 ("):
            grid.wait_until(lambda said=said: said in log.read_text(), driver, log)
        postgres.stop()
        let_through(3)
        grid.wait_until(lambda: "Optuna's database cannot be" in log.read_text(), driver, log)
        postgres.start()
        mlflow_server.start()
        let_through(4, 5)
        assert driver.wait(grid.PATIENCE) == 0, log.read_text()

    found = grid.outcome(home, **team)
    assert found == grid.undisturbed(tmp_path_factory.getbasetemp())[1]
    assert list(home.glob("*.db")) == []
    assert f"In MLflow: http://127.0.0.1:{mlflow_server.port}/#/" in log.read_text()
    assert SECRET not in repr(found)
    folders = (tmp_path, mlflow_server.folder / "artifacts", Path(os.environ["RAY_TMPDIR"]))
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert [path for path in files if SECRET.encode() in path.read_bytes()] == []


def test_a_wrong_password_is_one_error_without_it(postgres, tmp_path, monkeypatch):
    wrong = postgres.address("optuna").replace("%25", "wrong")
    monkeypatch.setenv("GEC_STUDY_OPTUNA_URI", wrong)
    with pytest.raises(GecStudyError, match="password authentication failed") as refusal:
        Search(grid.define("practice"), Home.at(tmp_path))
    assert SECRET not in str(refusal.value)


def test_a_name_that_another_home_has_on_the_servers_is_refused(
    postgres, mlflow_server, tmp_path, monkeypatch
):
    monkeypatch.setenv("GEC_STUDY_OPTUNA_URI", postgres.address("optuna"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.address)
    study = grid.define("practice").but(name="taken")

    def in_optuna(home):
        identity.identify(journal := home.journal(study.name), home)
        identity.claim(Search(study, home).stored, study.name, journal, home)

    def in_mlflow(home):
        owner = identity.identify(home.journal(study.name), home)
        WriteQueue(home, study.name, owner, print).close(patience=0)

    for claim in (in_optuna, in_mlflow):
        claim(Home.at(tmp_path / "mine"))
        with pytest.raises(GecStudyError, match=r"another study home.*--name") as refusal:
            claim(Home.at(tmp_path / "theirs"))
        assert SECRET not in str(refusal.value)
        claim(Home.at(tmp_path / "mine"))


def test_a_server_that_hangs_does_not_hold_up_a_stop(mlflow_server, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server.address)
    monkeypatch.setattr("gec_study.tracking.write_queue.HURRIED_WAIT", 1)
    said = []
    mlflow_server.signal(signal.SIGSTOP)
    try:
        queue = WriteQueue(Home.at(tmp_path), "hanging", "me", said.append)
        queue.send(Record(STUDY, "hanging", "RUNNING", None))
        queue.hurry()
        # Had it waited for the request to time out, that would have been said first.
        assert said == ["Some runs may still show as RUNNING in MLflow. The next run updates them."]
    finally:
        mlflow_server.signal(signal.SIGCONT)


def test_a_server_that_stays_down_ends_in_one_error(tmp_path, monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"http://team:{IN_AN_ADDRESS}@127.0.0.1:{unanswered.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        said = []
        with pytest.raises(GecStudyError, match=r"(?s)127.0.0.1.*results are safe") as refusal:
            WriteQueue(Home.at(tmp_path), "down", "me", said.append).close(patience=0)
    assert len(said) == 1
    assert SECRET not in f"{said} {refusal.value}"
