"""The examples, as a user has them: with a wheel, far from the checkout."""

import ast
import importlib
import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import gec_study
from tests import needs

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_is_short_and_uses_public_names_only(example):
    text = example.read_text(encoding="utf-8")
    assert len(text.splitlines()) < 60
    imports = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.ImportFrom)]
    (ours,) = [node for node in imports if node.module.startswith("gec_study")]
    assert ours.module == "gec_study"
    assert {alias.name for alias in ours.names} <= set(gec_study.__all__)


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    """Runs Python in a new environment, which borrows the dependencies of this one."""
    folder = tmp_path_factory.mktemp("user")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*arguments, python=folder / "venv/bin/python", cwd=folder):
        done = subprocess.run(
            [python, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout

    run("-m", "hatchling", "build", "-t", "wheel", "-d", folder, python=sys.executable, cwd=ROOT)
    venv.create(folder / "venv", symlinks=True)
    pip = "-m", "pip", "--python", folder / "venv/bin/python", "install", "--no-deps", "--no-index"
    run(*pip, *folder.glob("*.whl"), python=sys.executable)
    # Python reads no .pth file in a folder added this way, so the checkout stays out of sight.
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    assert run("-c", "import gec_study; print(gec_study.__file__)").startswith(str(packages))
    run.folder = folder
    return run


def run_and_remove(user, name):
    """What follows must work without the study file."""
    file = Path(shutil.copy(ROOT / f"examples/{name}.py", user.folder))
    printed = user(file.name)
    file.unlink()
    return printed


def page(user, study):
    return next((user.folder / "study-home/reports").glob(f"{study}*.html")).read_text("utf-8")


@pytest.mark.slow
def test_the_tutorial(user, tmp_path):
    """Its `console` blocks install and download, which this test does not."""
    needs.tex_files("booktabs.sty", "graphicx.sty")
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    for name, content in re.findall(r"(?s)Save this as `(\S+)`.*?```\w+\n(.*?)```", text):
        (tmp_path / name).write_text(content, "utf-8")
    commands = "".join(re.findall(r"(?s)```sh\n(.*?)```", text))
    script = f'PATH="{user.folder}/venv/bin:$PATH"\n{commands}'
    printed = user("-eo", "pipefail", "-c", script, python="bash", cwd=tmp_path)
    assert "Verdict:" in printed and "every day" in printed and "VERIFIED" in printed
    assert "sweep-mask_ratio.pdf" in (tmp_path / "paper.log").read_text("latin-1")
    assert (tmp_path / "paper.pdf").stat().st_size > 10_000


@pytest.mark.slow
@pytest.mark.long
def test_r_drop(user):
    assert "R-Drop" in run_and_remove(user, "r_drop")
    (log,) = (
        p for p in user.folder.glob("study-home/steps/train-*/*.jsonl") if "kl" in p.read_text()
    )
    assert "train/kl_loss" in log.read_text()


@pytest.mark.slow
@pytest.mark.long
def test_rule_noiser(user):
    run_and_remove(user, "rule_noiser")
    assert "rules" in page(user, "rule-noiser")
    (counted,) = user.folder.glob("study-home/steps/pseudoedits-*/edit_pairs.csv")
    assert "DET" in counted.read_text()


@pytest.mark.slow
@pytest.mark.long
def test_own_metric(user):
    assert "ExactMatch" in run_and_remove(user, "own_metric")
    user("-m", "gec_study", "report", "own-metric-practice", "--out", "metric.html")
    assert "ExactMatch" in (user.folder / "metric.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.long
def test_own_network_corrects_and_is_logged_without_its_file(user):
    run_and_remove(user, "own_network")
    program = """
import json, pathlib, mlflow, gec_study
from gec_study.cli.commands.export import export
name, steps = "own-network-practice/GRU", pathlib.Path("study-home/steps")
dev = gec_study.Dataset("practice-dev").load().sources[:20]
export(name, pathlib.Path("model"), as_mlflow=True)
try:
    mlflow.pyfunc.load_model("model")
except Exception as error:
    print(error)
model = mlflow.pyfunc.load_model("model", model_config={"trust_code": True})
logged = model.predict(dev, params={"tokenized": True})
corrections = gec_study.correct(name, dev, tokenized=True, trust_code=True)
assert logged == [each.text for each in corrections]
for manifest in steps.glob("decode-*/manifest.json"):
    settings = json.loads(manifest.read_text())["settings"]
    if (settings["model"]["model"]["kind"], settings["data"]["name"]) == ("GRU", "practice-dev"):
        scored = manifest.with_name("hypotheses.txt").read_text().splitlines()
        print("same", sum(a == b for a, b in zip(logged, scored)))
"""
    printed = user("-c", program)
    assert "same 20" in printed and "--trust-code" in printed
    assert not list((user.folder / "model").rglob("*.p*kl*"))


@pytest.mark.slow
@pytest.mark.long
def test_dpo(user):
    run_and_remove(user, "dpo")
    logs = [path.read_text() for path in user.folder.glob("study-home/steps/train-*/*.jsonl")]
    assert sum("train/dpo_loss" in log for log in logs) == 1


@pytest.mark.slow
@pytest.mark.long
def test_own_step(user):
    run_and_remove(user, "own_step")
    report = page(user, "own-step")
    assert "table rows" in report and "CountReplacements/replacements" in report
    assert len(list(user.folder.glob("study-home/steps/countreplacements-*"))) == 1


@pytest.mark.slow
def test_a_metric_of_gec_metrics(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "build/gec-metrics/site-packages")
    needs.packages("gec_metrics")
    green = importlib.import_module("gec_metrics").get_metric("green")()
    data = gec_study.Dataset("practice-dev").sample(20)
    sources, references = data.load().sources, [s.references[0] for s in data.load().sentences]
    outputs = references[:10] + sources[10:]
    metric = runpy.run_path(str(ROOT / "examples/from_gec_metrics.py"))["GecMetrics"]("green")
    expected = sum(green.score_sentence(sources, outputs, [references])) / 20
    assert gec_study.score(outputs, data, metric).value == pytest.approx(expected)
