"""Several nodes on a private host, each with its own name, processes and mounts."""

import json
import shlex
import shutil
from itertools import count
from pathlib import Path

import pytest

import gec_study

pytestmark = pytest.mark.cluster

SMALL = ["--object-store-memory=80000000", "--min-worker-port=0", "--max-worker-port=0"]
HEAD = ["ray", "start", "--head", "--num-cpus=0", "--include-dashboard=false", *SMALL]
NODE = Path(__file__).with_name("worker_node.py")
ADDRESSES = (f"127.0.0.{number}" for number in count(2))
# Ray takes half a minute to give up on a node, unless it is told otherwise.
QUICK = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "1000"}


@pytest.fixture(scope="module")
def head(host):
    host.run("ray", "get-auth-token", "--generate")
    host.start(*HEAD, "--block", **QUICK).until_it_says("Ray runtime started")


@pytest.fixture
def add_node(host, head):
    nodes = []

    def add_node(name, cpus=1, gpus=0, first="true", **variables):
        start = ["python", str(NODE), next(ADDRESSES), str(cpus), str(gpus)]
        script = f"hostname {name} && {first} && {shlex.join(start)}"
        nodes.append(host.start("bash", "-c", script, apart=True, **variables))
        nodes[-1].until_it_says("joined")
        return nodes[-1]

    yield add_node
    shutil.rmtree(host.home / "hold", ignore_errors=True)
    for node in nodes:
        node.kill()


@pytest.fixture
def start_study(host, tiny_study, tmp_path):
    studies = []

    def start_study(*options, **variables):
        studies.append(host.start("python", tiny_study, "--home", tmp_path, *options, **variables))
        return studies[-1]

    yield start_study
    for study in studies:
        study.kill()


def held(host, study, trials):
    """What each of so many trials sees, once they are all in the middle of training."""
    study.until(lambda: len(list(host.home.glob("hold/*"))) == trials)
    return [json.loads(path.read_text()) for path in host.home.glob("hold/*")]


def weights(home):
    paths = home.glob("steps/train-*/checkpoint/model.safetensors")
    return {path.parents[1].name: path.read_bytes() for path in paths}


UNDISTURBED = """
import pathlib, runpy, sys
from gec_study.steps.store import Store
study = runpy.run_path(sys.argv[1])["define"]("practice")
for ratio in (0.1, 0.2, 0.3):
    Store(pathlib.Path(sys.argv[2], "steps")).build(study.trial(ratio, 1))
"""


@pytest.mark.long
def test_trials_spread_over_nodes_and_outlive_one(
    host, add_node, start_study, tmp_path, tiny_study, statuses
):
    doomed = add_node("big", cpus=3, gpus=2)
    add_node("small", cpus=2, gpus=1)
    (host.home / "hold").mkdir()
    study = start_study("--device", "cpu", "--gpus-per-trial", "1")
    seen = held(host, study, 3)
    places = sorted((trial["node"], trial["gpus"]) for trial in seen)
    assert places == [("big", "0"), ("big", "1"), ("small", "0")]
    assert all(trial["malloc"] for trial in seen)

    doomed.kill()
    shutil.rmtree(host.home / "hold")
    study.finish()
    names = ["study", "trial 0", "trial 1", "trial 2"]
    assert statuses("tiny-practice", tmp_path) == dict.fromkeys(names, "FINISHED")
    host.run("python", "-c", UNDISTURBED, tiny_study, tmp_path / "undisturbed")
    assert len(weights(tmp_path)) == 3
    assert weights(tmp_path) == weights(tmp_path / "undisturbed")

    (host.home / "hold").mkdir()
    halves = ["--device", "cpu", "--gpus-per-trial", "0.5", "--trials", "2"]
    study = start_study(*halves, "--home", tmp_path / "halves")
    assert [(t["node"], t["gpus"]) for t in held(host, study, 2)] == [("small", "0")] * 2


def test_each_unfit_node_is_named_before_anything_is_built(host, add_node, start_study, tmp_path):
    data, other = host.home / "data", host.home / "other"
    data.mkdir()
    (data / "dev.tsv").write_text("He go .\tHe goes .\n")
    shutil.copytree(Path(gec_study.__file__).parent, other / "gec_study")
    with (other / "gec_study/errors.py").open("a") as source:
        source.write("# changed\n")
    # An overlay shows the files beneath it, but keeps its own locks.
    add_node("unmounted", first=f"mount -t tmpfs tmpfs {tmp_path} && mount -t tmpfs tmpfs {data}")
    scratch = f"mkdir {other}/upper {other}/work"
    layers = f"lowerdir={tmp_path},upperdir={other}/upper,workdir={other}/work"
    add_node(
        "unlocked",
        first=f"{scratch} && mount -t overlay -o {layers} overlay {tmp_path}",
        PYTHONPATH=str(other),
    )
    add_node("driverless", gpus=1, CUDA_VISIBLE_DEVICES="99")
    printed = start_study(TINY_DEV=str(data / "dev.tsv")).finish(succeeds=False)
    faults = [line.removeprefix("error: ").split(" ", 3) for line in printed.splitlines()]
    for node, fault in [
        ("unmounted", "does not see the driver's"),
        ("unmounted", "does not see dev.tsv"),
        ("unlocked", "does not honour file locks"),
        ("unlocked", "has gec-study"),
        ("driverless", "was asked for a GPU, but its torch"),
    ]:
        assert any(f[:2] == ["Node", node] and f[3].startswith(fault) for f in faults), printed
    assert [path.name for path in tmp_path.glob("steps/**/*")] == ["locks"]


@pytest.mark.long
def test_an_unfit_node_that_joins_later_stops_the_study_and_fails_no_trial(
    add_node, start_study, tmp_path, statuses
):
    options = ["--device", "cpu", "--gpus-per-trial", "1", "--trials", "1"]
    study = start_study(*options, "--wait-for-nodes")
    study.until_it_says("waiting for a node with 1 GPU and 1 CPU")
    late = add_node("late", gpus=1, first=f"mount -t tmpfs tmpfs {tmp_path}")
    assert "error: Node late" in study.finish(succeeds=False)
    assert "FAILED" not in statuses("tiny-practice", tmp_path).values()

    late.kill()
    add_node("mended", gpus=1)
    start_study(*options).finish()
    assert statuses("tiny-practice", tmp_path) == {"study": "FINISHED", "trial 0": "FINISHED"}


@pytest.mark.long
def test_an_autoscaler_is_asked_for_gpus_and_waited_for(fresh_host, tiny_study, tmp_path):
    host = fresh_host
    kinds = {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": {"CPU": 2, "GPU": 2}, "node_config": {}, "max_workers": 1},
    }
    kinds["gpu"]["resources"]["object_store_memory"] = 80_000_000
    # Ray's own provider for trying out its autoscaler: the nodes are real, on this machine.
    provider = {"type": "fake_multinode", "use_node_id_as_ip": True}
    provider |= {"disable_node_updaters": True, "disable_launch_config_check": True}
    config = {"cluster_name": "c", "max_workers": 1, "provider": provider, "auth": {}}
    config |= {"available_node_types": kinds, "head_node_type": "ray.head.default"}
    config |= {"file_mounts": {}, "cluster_synced_files": [], "idle_timeout_minutes": 10}
    for stage in ("initialization", "setup", "head_setup", "worker_setup"):
        config[f"{stage}_commands"] = []
    config |= {"head_start_ray_commands": [], "worker_start_ray_commands": []}
    path = host.home / "ray_bootstrap_config.yaml"
    path.write_text(json.dumps(config))
    host.run("ray", "get-auth-token", "--generate")
    host.run(*HEAD, f"--autoscaling-config={path}", RAY_FAKE_CLUSTER="1")

    study = ["python", tiny_study, "--home", tmp_path, "--preset", "two", "--trials", "1"]
    printed = host.run(*study, "--gpus-per-trial", "4", succeeds=False)
    assert "2 GPUs and 2 CPUs on its best node" in printed
    (host.home / "hold").mkdir()
    running = host.start(*study, "--device", "cpu", "--gpus-per-trial", "2")
    assert held(host, running, 1)[0]["gpus"] in ("0,1", "1,0")
    shutil.rmtree(host.home / "hold")
    printed = running.finish()
    assert printed.index("waiting for a node with 2 GPUs") < printed.index("is ready")
    assert len(weights(tmp_path)) == 2
