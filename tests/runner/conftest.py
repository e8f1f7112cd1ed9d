from types import SimpleNamespace

import pytest

from gec_study.cluster.cluster import Cluster, Resources
from gec_study.runner.launch import run_study


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(Resources(device="cpu"))
    yield cluster
    cluster.stop()


@pytest.fixture(scope="module")
def run(cluster):
    """Runs a study on the real Ray, Optuna and MLflow, and gives back what MLflow then holds."""

    def run(study, home, **options):
        said = []
        listener = SimpleNamespace(
            say=said.append, warn=said.append, ended=lambda *_: None, working=lambda _: None
        )
        ending = run_study(study, home, cluster, listener, **options)
        return SimpleNamespace(ending=ending, said=said, **vars(tracked(study.name, home)))

    return run


def tracked(name, home):
    from gec_study.tracking.client import all_runs, connect

    client = connect(home)
    experiment = client.get_experiment_by_name(name)
    found = list(all_runs(client, experiment.experiment_id)) if experiment else []
    runs = {each.data.tags["gec.id"].removeprefix("entry/"): each for each in found}
    assert len(runs) == len(found), "a run is doubled"
    return SimpleNamespace(client=client, runs=runs)


@pytest.fixture(scope="session")
def read_runs():
    return tracked
