"""Studies through Ray, on simulated cards."""

import os
from pathlib import Path

import pytest

from gec_study.home.home import Home
from gec_study.tracking.client import all_runs, connect

pytestmark = pytest.mark.slow
STUDY = Path(__file__).with_name("faulty_study.py")


def runs_in(folder):
    client = connect(Home.at(folder))
    experiment = client.get_experiment_by_name("faulty-practice")
    runs = all_runs(client, experiment.experiment_id) if experiment else ()
    return {run.data.params["fault"]: run for run in runs if "fault" in run.data.params}


@pytest.fixture(scope="module")
def study(on_card, tmp_path_factory):
    """One trial runs at a time, so that each would get the process of the one before."""
    home = tmp_path_factory.mktemp("home")
    options = ["--gpus-per-trial", 0.5, "--cpus-per-trial", len(os.sched_getaffinity(0))]
    return home, on_card(STUDY, "--home", home, *options, gib=0.5), runs_in(home)


@pytest.mark.long
def test_a_process_that_lost_its_gpu_fails_no_later_trial(study):
    _, printed, runs = study
    assert "device-side assert" in runs["bad index"].data.tags["gec.failure"]
    assert runs["none"].info.status == "FINISHED", printed
    assert sum("device-side" in run.data.tags.get("gec.failure", "") for run in runs.values()) == 1


@pytest.mark.long
def test_a_trial_that_runs_out_of_memory_fails_only_with_a_gpu_to_itself(study):
    _, printed, runs = study
    assert runs["needs a whole card"].info.status == "FINISHED"
    assert "too little free memory" in runs["too large"].data.tags["gec.failure"]
    assert printed.count("goes on with 100% of a GPU") == 2


@pytest.mark.long
def test_system_metrics_have_mlflows_own_names(study):
    metrics = study[2]["none"].data.metrics
    assert metrics["system/gpu_0_utilization_percentage"] == 50
    assert metrics["system/gpu_0_power_usage_watts"] == 150
    assert metrics["system/gpu_0_memory_usage_percentage"] == 25
    assert 0 < metrics["system/system_memory_usage_percentage"] < 100
    assert {"system/cpu_utilization_percentage", "train/peak_memory_megabytes"} <= metrics.keys()


def test_each_gpu_task_has_a_new_process(on_card, tmp_path):
    program = """
import sys
from gec_study import Store
from gec_study.cluster.cluster import Cluster, Resources
from gec_study.runner.tasks import SharedSteps
from faulty_study import NamingItsProcess
shared = SharedSteps(Store(sys.argv[1]), Cluster(Resources()))
for number in range(3):
    shared.launch([NamingItsProcess(number)])
    while shared.running:
        shared.collect(timeout=1)
"""
    on_card("-c", program, tmp_path, cwd=STUDY.parent, cards=2)
    assert len({path.read_text() for path in tmp_path.glob("*/process")}) == 3


def test_an_old_driver_stops_the_study_before_any_trial_fails(on_card, tmp_path):
    printed = on_card(STUDY, "--home", tmp_path, old_driver=True, succeeds=False)
    assert "driver on your system is too old" in printed and "--device cpu" in printed
    assert not any(run.info.status == "FAILED" for run in runs_in(tmp_path).values())
    assert not any(tmp_path.glob("steps/train-*"))
