"""A study file run as a user runs it, and stopped in the middle."""

import ipaddress
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from gec_study.home.home import Home
from tests import needs

STUDY = """
import dataclasses, os, pathlib, sys, time
from gec_study import *

HOME = pathlib.Path(sys.argv[-1])

@dataclasses.dataclass(frozen=True)
class Pausing(JointARNAR):
    def weights(self, progress):
        if (pause := HOME / f"pause-at-{progress:.0%}").exists():
            pause.write_text(str(os.getpid()))
            pause.rename(HOME / f"paused-at-{progress:.0%}")
            time.sleep(600)
        return super().weights(progress)

def define(preset):
    setup = presets.cao(preset)
    setup = setup.but(
        train=setup.train.sample(200),
        dev=setup.dev.sample(10),
        model=setup.model.but(layers=1, width=16),
        recipe=setup.recipe.but(epochs=4, dropout=0.1),
    )
    def trial(mask_ratio, seed):
        return setup.score(setup.corrector(seed, Pausing(mask_ratio, 0.5)))
    return Study("s", trial, space={"mask_ratio": Choice([0.2])}, sampler="grid", finalists=0)

main(define)
"""


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "study.py"
    path.write_text(STUDY)
    return lambda home: [sys.executable, str(path), "--home", str(home)]


@pytest.fixture(scope="module")
def unbroken(command, tmp_path_factory):
    home = tmp_path_factory.mktemp("unbroken")
    tracer = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]
    tracer = [*tracer, "-o", str(home / "calls.txt")] if shutil.which("strace") else []
    # The product must switch these off itself.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MLFLOW_", "RAY_USAGE"))}
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    can_isolate = shutil.which("unshare") and not subprocess.run([*isolated, "true"]).returncode
    prefix, environment = ([*isolated, *tracer], inherited) if can_isolate else ([], None)
    done = subprocess.run(
        [*prefix, *command(home)], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return home, done.stdout


def weights(home):
    (path,) = home.glob("steps/train-*/checkpoint/model.safetensors")
    return path.read_bytes()


def test_it_ends_with_its_results_and_how_to_see_them(unbroken, read_runs):
    home, printed = unbroken
    assert "synthetic" in printed
    assert "mlflow ui" in printed
    found = read_runs("s-practice", Home.at(home))
    assert found.runs["trial 0"].data.tags["gec.signature/dev"].startswith("errant|")
    logged = {file.path for file in found.client.list_artifacts(found.runs["study"].info.run_id)}
    assert "trials.csv" in logged


def test_the_embedded_ray_contacts_nothing_but_loopback(unbroken):
    calls = unbroken[0] / "calls.txt"
    needs.programs("strace", "ip")
    if not calls.exists():
        pytest.skip("needs the right to make a network namespace")
    found = re.findall(r'inet_addr\("(.*?)"\)|inet_pton\(AF_INET6, "(.*?)"', calls.read_text())
    addresses = {ipaddress.ip_address((v4 or v6).removeprefix("::ffff:")) for v4, v6 in found}
    assert addresses
    assert [address for address in addresses if not address.is_loopback] == []


def live_metrics(home, read_runs):
    runs = read_runs("s-practice", Home.at(home)).runs
    return runs["trial 0"].data.metrics if "trial 0" in runs else {}


def paused_worker(mark, driver):
    while not mark.exists():
        assert driver.poll() is None, "the study ended too soon"
        time.sleep(0.1)
    return psutil.Process(int(mark.read_text()))


@pytest.mark.slow
def test_a_killed_worker_and_a_stopped_driver_lose_nothing(command, unbroken, tmp_path, read_runs):
    for share in ("40%", "85%"):
        (tmp_path / f"pause-at-{share}").touch()
    driver = subprocess.Popen(command(tmp_path), stdout=subprocess.PIPE, text=True)
    try:
        paused_worker(tmp_path / "paused-at-40%", driver).kill()
        paused_worker(tmp_path / "paused-at-85%", driver)
        family = psutil.Process(driver.pid).children(recursive=True)
        # Curves are in MLflow while the trial runs.
        assert any(
            time.sleep(0.5) or "train/kl_loss" in live_metrics(tmp_path, read_runs)
            for _ in range(240)
        )
    finally:
        driver.send_signal(signal.SIGTERM)
    assert "Run the same command to continue" in driver.communicate()[0]
    assert driver.returncode == 130
    left = psutil.wait_procs(family, timeout=30)[1]
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
    runs = read_runs("s-practice", Home.at(tmp_path)).runs
    assert {name: run.info.status for name, run in runs.items()} == dict.fromkeys(runs, "KILLED")

    subprocess.run(command(tmp_path), check=True)
    assert weights(tmp_path) == weights(unbroken[0])
    after, expected = (read_runs("s-practice", Home.at(h)) for h in (tmp_path, unbroken[0]))
    assert after.runs.keys() == expected.runs.keys()
    curves = [
        [(p.step, p.value) for p in f.client.get_metric_history(run.info.run_id, "train/kl_loss")]
        for f in (after, expected)
        for run in [f.runs["trial 0"]]
    ]
    assert sorted(curves[0]) == sorted(curves[1])
