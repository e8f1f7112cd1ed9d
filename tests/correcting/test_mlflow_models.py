import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from gec_study import GecStudyError, correct
from gec_study.correcting.model import Model
from gec_study.home.home import Home
from gec_study.tracking.client import connect
from gec_study.tracking.models.logged import log_winner
from gec_study.tracking.reader import read_study

TEXTS = ["She go to “school”.\r\n\r\nWe is here.", "", "He like it."]
STUDY = "search-practice"
open_url = build_opener(ProxyHandler({})).open


def corrections(model, home, **options):
    return [each.text for each in correct(model, TEXTS, home=home.root, **options)]


def logged_models(home):
    return connect(home).search_logged_models([read_study(STUDY, home).experiment_id])


@contextmanager
def serving(*arguments, **environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    programs = Path(sys.executable).parent
    environment = os.environ | environment | {"PATH": f"{programs}:{os.environ['PATH']}"}
    command = [programs / "mlflow", *arguments, "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    server = subprocess.Popen(command, env=environment, start_new_session=True)
    try:
        deadline = time.monotonic() + 300
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), open_url(f"http://127.0.0.1:{port}/health", timeout=60):
                break
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.usefixtures("every_edit")
def test_the_winner_loads_in_another_process_with_no_store_and_little_installed(home, tmp_path):
    address = log_winner(read_study(STUDY, home), home)
    expected = [corrections(STUDY, home), corrections(STUDY, home, beam=1, tokenized=True)]
    assert TEXTS != expected[0] != expected[1]
    shutil.rmtree(home.store.root)
    program = """
import json, sys
sys.modules.update(dict.fromkeys(["ray", "optuna", "errant"]))
import mlflow
model, texts = mlflow.pyfunc.load_model(sys.argv[1]), json.loads(sys.argv[2])
corrector = sys.modules["gec_study.correcting.corrector"]
corrector.safe_edits = lambda source, output, edits, unit: (list(edits), "")
found = [model.predict(texts), model.predict(texts, {"beam": 1, "tokenized": True})]
print(json.dumps([found, model.predict(model.input_example), sys.modules["gec_study"].__file__]))
"""
    done = subprocess.run(
        [sys.executable, "-c", program, address, json.dumps(TEXTS)],
        env=os.environ | {"MLFLOW_TRACKING_URI": home.tracking_uri},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    found, example, source = json.loads(done.stdout)
    assert found == expected and len(example) == 1
    folder = Path(source).parents[2]
    assert folder.is_relative_to(home.artifacts)
    assert not list(folder.rglob("*.pkl"))
    required = (folder / "requirements.txt").read_text()
    assert "torch==" in required and "gec" not in required and "+" not in required


@pytest.mark.usefixtures("every_edit")
def test_a_logging_that_was_cut_short_is_finished_and_never_doubled(home):
    study = read_study(STUDY, home)
    (obstacle := home.artifacts / STUDY / "models").touch()
    with pytest.raises((OSError, GecStudyError)):
        log_winner(study, home)
    assert [model.status for model in logged_models(home)] == ["PENDING"]
    obstacle.unlink()
    address = log_winner(study, home)
    assert log_winner(study, home) == address
    (model,) = logged_models(home)
    run = connect(home).get_run(study.named("trial 0").run_id)
    assert [output.model_id for output in run.outputs.model_outputs] == [model.model_id]
    assert corrections(address, home) == corrections(STUDY, home)


@pytest.mark.usefixtures("every_edit")
def test_a_registered_model_opens_by_name_also_once_its_home_has_moved(call, home, tmp_path):
    expected, other = corrections(STUDY, home), corrections("fixed-practice/CNN", home)
    assert expected != other
    for model, version in [(STUDY, 1), (STUDY, 1), ("fixed-practice/CNN", 2)]:
        assert call("register", model, "it's ours").out.endswith(f"models:/it's ours/{version}\n")
    assert "without / : or @" in call("register", STUDY, "a/b").err
    connect(home).set_registered_model_alias("it's ours", "chosen", "1")
    address = logged_models(home)[0].model_uri

    moved = Home.at(home.root.rename(tmp_path / "moved home"))
    assert corrections("models:/it's ours/latest", moved) == other
    for name in ("models:/it's ours/1", "models:/it's ours@chosen", address):
        assert corrections(name, moved) == expected


@pytest.mark.usefixtures("every_edit")
def test_an_exported_model_stands_alone(call, home, tmp_path):
    folder, expected = tmp_path / "out" / "model", corrections(STUDY, home)
    assert "Pass --mlflow" in call("export", STUDY, folder).err and not folder.exists()
    assert call("export", STUDY, folder, "--mlflow").code == 0
    assert "exists already" in call("export", STUDY, folder, "--mlflow").err
    shutil.rmtree(home.root)
    assert corrections(folder, home) == expected

    described = folder / "data" / "corrector" / "corrector.json"
    described.write_text(described.read_text().replace('"format": 2', '"format": 99'))
    with pytest.raises(GecStudyError, match="format 99"):
        Model.in_folder(folder)


@pytest.mark.cluster
def test_a_served_model_corrects_over_loopback(call, home):
    call("register", STUDY, "ours")
    serve = ["models", "serve", "--model-uri=models:/ours/1", "--env-manager=local"]
    with serving(*serve, MLFLOW_TRACKING_URI=home.tracking_uri) as address:
        options = {"beam": 3, "tokenized": True}
        question = json.dumps({"inputs": TEXTS, "params": options}).encode()
        request = Request(f"{address}/invocations", question, {"Content-Type": "application/json"})
        with open_url(request, timeout=300) as answer:
            assert json.load(answer) == {"predictions": corrections(STUDY, home, **options)}


@pytest.mark.cluster
@pytest.mark.long
def test_a_study_logs_its_winner_to_a_server_that_then_hands_it_out(
    call, home, studies, tmp_path, monkeypatch
):
    expected = corrections(STUDY, home)
    places = [f"--backend-store-uri=sqlite:///{tmp_path}/team.db"]
    places += [f"--artifacts-destination={tmp_path}/served"]
    with serving("server", *places, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false") as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        command = [sys.executable, studies.file, "--home", home.root, "--device", "cpu"]
        subprocess.run(command, check=True, timeout=600)
        assert [model.status for model in logged_models(home)] == ["READY"]
        assert call("clean").out == "There is nothing to remove.\n"
        elsewhere = Home.at(tmp_path / "elsewhere")
        assert call("register", STUDY, "ours", home=elsewhere).out.endswith("models:/ours/1\n")
        assert corrections("models:/ours/1", elsewhere) == expected
        assert corrections(STUDY, elsewhere) == expected
    assert not elsewhere.root.exists()
