"""Trials that share a GPU. Ray's GPUs here are logical, and the models run on the CPU."""

from dataclasses import dataclass

import pytest
import torch

from gec_study import Choice, CrossEntropy, Study
from gec_study.cluster.capacity import Shape
from gec_study.cluster.cluster import Cluster, Resources
from gec_study.cluster.gpu_shares import GpuShares
from gec_study.home.home import Home


def test_the_largest_peak_decides_how_many_trials_share_a_gpu():
    shares, counts = GpuShares(1, measures=True), []
    for peak in (0, 0.01, 0.2, 0.1, 0.3, 0.95):
        shares.note_peak(peak)
        counts.append(Shape(cpus=64, gpus=1).holds(Shape(1, shares.usual)))
    assert counts == [1, 8, 4, 4, 2, 1]
    stated = GpuShares(0.5)
    assert not stated.note_peak(0.01) and stated.usual == 0.5


def test_only_the_work_that_ran_out_of_memory_gets_a_larger_share():
    shares, given = GpuShares(1 / 7), []
    while shares.raise_share("large", shares.of("large")):
        given.append(shares.of("large"))
    assert (given, shares.of("small")) == ([1 / 3, 1], 1 / 7)


@dataclass(frozen=True)
class Needing(CrossEntropy):
    share: float = 0

    def weights(self, progress):
        import ray

        bundle = ray.util.get_current_placement_group().bundle_specs[0]
        if bundle["GPU"] < self.share:
            raise torch.OutOfMemoryError(f"CUDA out of memory with {bundle['GPU']} of a GPU")
        return super().weights(progress)


@pytest.fixture(scope="module")
def cluster():
    cluster = Cluster(Resources(device="cpu", gpus_per_trial=0.5))
    cluster._machine = Shape(cpus=2, gpus=1)
    yield cluster
    cluster.stop()


@pytest.mark.slow
def test_a_trial_that_runs_out_of_memory_fails_only_with_a_gpu_to_itself(run, minute, tmp_path):
    small = minute.but(dev=minute.dev.sample(2), recipe=minute.recipe.but(epochs=1, max_length=24))

    def trial(share, seed):
        return small.score(small.corrector(seed, Needing(share)).but(data=small.train.sample(12)))

    study = Study("s", trial, space={"share": Choice([0.5, 1, 2])}, sampler="grid", finalists=0)
    found = run(study, Home.at(tmp_path))
    runs = [found.runs[f"trial {number}"] for number in range(3)]
    assert [each.info.status for each in runs] == ["FINISHED", "FINISHED", "FAILED"]
    retried = sorted(line[:7] for line in found.said if "goes on with 100% of a GPU" in line)
    assert retried == ["trial 1", "trial 2"]
