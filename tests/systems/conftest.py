import pytest

from gec_study import Dataset
from gec_study.steps.store import Store


@pytest.fixture
def dev(tmp_path):
    (tmp_path / "dev.tsv").write_text("He go home .\tHe goes home .\nA apple .\tAn apple .\n")
    return Dataset(tmp_path / "dev.tsv", metric="plain")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "steps")


@pytest.fixture
def lines(store):
    """Builds a Decode, and gives its sentences."""
    return lambda output: (store.build(output) / "hypotheses.txt").read_text().splitlines()
