import runpy
import signal
import socket
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import torch

from gec_study import Comparison, main
from gec_study.cli.commands import demo
from gec_study.cli.study_file import adjusted
from gec_study.home.home import Home
from gec_study.runner import launch
from gec_study.runner.preflight import check_study

ROOT = Path(__file__).parents[2]
STUDIES = sorted(path.name for path in (ROOT / "studies").glob("*.py"))


@pytest.fixture
def call(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("GEC_STUDY_DATA", str(tmp_path / "no-data"))

    def call(file, *arguments):
        define = runpy.run_path(str(ROOT / "studies" / file))["define"]
        with pytest.raises(SystemExit) as ending:
            main(define, [*arguments, "--home", str(tmp_path / "home")])
        assert not (tmp_path / "home").exists()
        return ending.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def without_spacys_model(monkeypatch):
    installed = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: installed(name.replace("_sm", "_none")))


@pytest.mark.parametrize("preset", ["practice", "cpu", "gpu", "paper"])
@pytest.mark.parametrize("file", STUDIES)
def test_every_study_can_be_planned_without_its_corpora(call, file, preset):
    code, out, error = call(file, "--preset", preset, "--plan")
    if preset == "paper" and file in ("lora.py", "prompts.py", "low_resource.py", "recipe.py"):
        assert code == 1 and "no `paper` preset" in error
        return
    work = {"pretrained.py": "fine-tune", "lora.py": "fine-tune", "prompts.py": "decode"}
    work |= {"combination.py": "decode", "threshold.py": "fine-tune"}
    work |= {"tagger.py": "learn the labels", "low_resource.py": "make synthetic errors"}
    assert code == 0
    assert f"to build {work.get(file, 'train')}" in out


def test_the_papers_back_translation_plan(call):
    _, out, _ = call("back_translation.py", "--preset", "paper", "--plan")
    reverse = [line for line in out.splitlines() if "back-translator on" in line]
    assert len(reverse) == len(set(reverse)) == 15
    assert "seeds [1, 2, 3]" in out
    assert out.count("decode bea-test with an ensemble of 3") == 8
    assert all(f"{name} is missing" in out for name in ("nucle", "lang8", "wikipedia"))


NO_GPU = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--preset", "cpu"], "gec-study data get wi-locness-train"),
        (["--trials", "0"], "trials is 0"),
        (["--time-budget", "soon"], "not a duration"),
        (["--gpus-per-trial", "-1"], "gpus_per_trial is -1"),
        (["--gpus-per-trial", "1.5"], "a part of one GPU, or a whole number"),
        (["--cpus-per-trial", "9999"], "Lower --cpus-per-trial"),
        pytest.param(["--device", "cuda"], "has no GPU", marks=NO_GPU),
        pytest.param(["--gpus-per-trial", "0.5"], "has no GPU", marks=NO_GPU),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(call, arguments, message):
    code, _, err = call("mask_ratio_and_kl.py", *arguments)
    assert (code, err.count("error: ")) == (1, 1)
    assert message in err


@pytest.mark.parametrize("file", STUDIES)
def test_a_misspelt_preset_is_named(call, file):
    assert "Did you mean 'paper'" in call(file, "--preset", "papr")[2]


def test_a_study_that_needs_spacys_model_stops_with_the_command(call, without_spacys_model):
    assert "python -m spacy download en_core_web_sm" in call("mask_ratio_and_kl.py")[2]


@pytest.mark.parametrize("file", demo.DEMONSTRATED)
def test_the_demos_studies_need_no_spacy_when_scored_plainly(file, without_spacys_model, tmp_path):
    (study,) = adjusted(demo._defined(file), "practice")
    plain = demo._scored_plainly(study)
    check_study(plain, Home.at(tmp_path))
    assert plain.name == f"{study.name}-plain"


def test_a_tracking_server_that_stays_down_holds_up_no_later_study(
    minute, tmp_path, monkeypatch, capsys
):
    def plain(seed):
        return minute.score(minute.corrector(seed))

    Home.at(tmp_path).store.build(plain(1))
    monkeypatch.setattr(launch, "PATIENCE_WITH_MLFLOW", 0)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    studies = [Comparison(name, {"none": plain}) for name in ("first", "second")]
    with socket.socket() as unheard, pytest.raises(SystemExit) as ending:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        main(lambda _: studies, ["--home", str(tmp_path), "--device", "cpu"])
    for number, handler in handlers.items():
        signal.signal(number, handler)
    out, err = capsys.readouterr()
    assert "second-practice" in out
    assert ending.value.code == 1
    assert "MLflow could not be brought up to date" in err


def test_new_writes_a_study_that_plans_and_never_overwrites(tmp_path):
    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    python("-m", "gec_study", "new", "my_\"idea'")
    assert "Plan of my-\"idea'-practice" in python("my_\"idea'.py", "--plan").stdout
    python("-m", "gec_study", "new", "lab", "--own-trainer")
    assert "parallel files" in python("lab.py", "--plan").stdout
    assert "exists already" in python("-m", "gec_study", "new", "my_\"idea'").stderr


def test_a_mistake_at_the_top_of_a_study_file_is_one_message_too(tmp_path):
    (tmp_path / "s.py").write_text("from gec_study import Recipe, main\n\nRecipe(epoch=3)\n")
    done = subprocess.run([sys.executable, "s.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith(
        "s.py, line 3: Recipe has no setting 'epoch'. Did you mean 'epochs'?\n"
    )
    assert done.stderr.count("\n") == 1


@NO_GPU
def test_the_gpu_check_fails_without_a_gpu():
    done = subprocess.run(["make", "gpu-check"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode != 0
    assert "finds none" in done.stderr
