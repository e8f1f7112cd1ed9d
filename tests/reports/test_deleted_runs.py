"""Runs that a user has deleted in MLflow."""

import pytest

from gec_study.errors import GecStudyWarning
from gec_study.reports.verdict import cautions, verdict
from gec_study.tracking.client import connect
from gec_study.tracking.models.names import find_tracked
from gec_study.tracking.reader import read_study


@pytest.fixture
def delete(home):
    client, deleted = connect(home), []

    def delete(run_id):
        client.delete_run(run_id)
        deleted.append(run_id)

    yield delete
    for run_id in deleted:
        client.restore_run(run_id)


@pytest.mark.parametrize("seed", [None, 102])
def test_a_deleted_winner_is_named_and_the_best_remaining_trial_is_used(home, search, delete, seed):
    winner = search.named(search.winner)
    delete(winner.runs.get(seed, winner.run_id))
    name = f"{winner.name}, seed {seed}" if seed else winner.name
    left = read_study("search", home)
    assert verdict(left).startswith(
        f"The winner, {winner.name}, has a deleted run. The best remaining trial, trial 2 "
    )
    assert any(f"Deleted in MLflow, and so left out: {name}." in each for each in cautions(left))
    with pytest.warns(GecStudyWarning, match=f"{name}. So this is the best that remains, trial 2"):
        assert find_tracked("search", home).system.name == "trial 2"


def test_a_comparison_chooses_again_and_says_what_is_missing(home, mixes, delete):
    delete(mixes.named("A & B").run_id)
    left = read_study("mixes", home)
    best = max(left.systems, key=lambda system: system.mean("dev"))
    assert left.deleted == ["A & B"] and f"best condition on dev, {best.name}," in verdict(left)
    with pytest.warns(GecStudyWarning, match="Deleted in MLflow: A & B"):
        assert find_tracked("mixes", home).system == best


def test_a_run_that_was_written_again_is_not_missed(home, simulation):
    for _ in range(2):
        log = simulation.Logger(home, "again", kind="comparison", conditions=["A"])
        log.add("A", "condition", {})
        study = read_study("again", home)
        assert study.deleted == []
        connect(home).delete_run(study.named("A").run_id)
