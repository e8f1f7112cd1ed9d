import json
import shutil
from functools import partial
from unittest.mock import Mock

import pytest

from gec_study import Comparison, Dataset, Float, GecStudyError, SeedCorpus, Study
from gec_study.home.home import Home
from gec_study.reports.analyses.balance import balance
from gec_study.steps.store import Store
from gec_study.tracking.models.names import find_model
from gec_study.tracking.reader import read_study


def define(setup, *combinations):
    def condition(names, seed):
        return setup.score(setup.fine_tuned(setup.pre_trained(names.split(" & "), seed)))

    conditions = {"none": lambda seed: setup.score(setup.corrector(seed))}
    conditions |= {names: partial(condition, names) for names in combinations}
    return Comparison("bt", conditions, seeds=2, tests=setup.tests)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Home.at(tmp_path_factory.mktemp("comparison"))


@pytest.fixture(scope="module")
def done(run, minute, home):
    return run(define(minute, "CNN", "LSTM & CNN"), home)


def test_every_condition_and_ensemble_is_scored_on_the_test_set(done):
    for name in ("none", "CNN", "LSTM & CNN"):
        for run in (done.runs[name], done.runs[f"{name}/2"], done.runs[f"{name}, ensemble"]):
            assert run.info.status == "FINISHED"
            assert any(key.startswith("practice-test") for key in run.data.metrics)
        assert ("before-fine-tuning/dev/f05" in done.runs[name].data.metrics) == (name != "none")


def test_shared_steps_have_one_run_each_and_trials_link_to_them(done):
    shared = {r.info.run_id: r for r in done.runs.values() if r.data.tags["gec.role"] == "shared"}
    # For each of two seeds: two reverse models, their corpora, and two pre-trained correctors.
    assert len(shared) == 12
    assert {run.info.status for run in shared.values()} == {"FINISHED"}
    one, two = (
        json.loads(done.runs[n].data.tags["gec.came_from"]) for n in ("CNN/1", "LSTM & CNN/1")
    )
    assert (len(one), len(two), len(set(one) & set(two))) == (3, 5, 2)
    corpus = shared[one[1]]
    assert corpus.data.metrics["pseudo/pairs"] == 24
    assert corpus.data.metrics["pseudo/edits_per_sentence"] > 0
    files = {file.path for file in done.client.list_artifacts(corpus.info.run_id)}
    assert files - {"source"} == {"edit_pairs.csv", "sample_pairs.txt"}


def test_one_process_makes_the_corpus_that_several_workers_made(done, minute, home, tmp_path):
    corpus = minute.pseudo("CNN", 2)
    alone = (Store(tmp_path).build(corpus) / "corrupted.txt").read_text()
    assert (home.store.path(corpus) / "corrupted.txt").read_text() == alone


def test_a_condition_can_be_added_and_a_failed_shared_step_fails_only_its_own(
    run, done, minute, home
):
    maker = minute.back_translators["Transformer"]
    broken = maker.but(recipe=maker.recipe.but(learning_rate=1e30))
    setup = minute.but(back_translators={**minute.back_translators, "broken": broken})
    more = run(define(setup, "CNN", "LSTM & CNN", "broken", "LSTM"), home)
    assert [entry.name for entry in more.ending.failures] == ["broken"]
    assert "back-translator" in more.runs["broken"].data.tags["gec.failure"]
    assert more.runs["LSTM"].info.status == "FINISHED"
    assert more.runs["study"].info.status == "FAILED"


@pytest.mark.slow
def test_a_search_builds_the_shared_steps_of_each_point_as_it_is_proposed(
    run, done, minute, home, monkeypatch
):
    from gec_study.runner import tune

    def trial(noise, seed):
        return minute.score(minute.fine_tuned(minute.pre_trained(["CNN"], seed, noise)))

    monkeypatch.setattr(tune, "run_tuner", started := Mock(wraps=tune.run_tuner))
    found = run(Study("noise", trial, space={"noise": Float(0, 4)}, trials=3, finalists=0), home)
    origins = [json.loads(found.runs[f"trial {n}"].data.tags["gec.came_from"]) for n in range(3)]
    assert len({model for model, _, _ in origins}) == 1
    assert len({corpus for _, corpus, _ in origins}) == 3
    assert started.call_count == 1, "each Tuner starts new workers"


def test_an_empty_seed_corpus_is_refused_before_any_training(run, minute, tmp_path):
    (tmp_path / "raw.txt").write_text("http://example.org/a\n\n")
    setup = minute.but(clean=SeedCorpus(Dataset(tmp_path / "raw.txt", role="seed"), 10))
    with pytest.raises(GecStudyError, match="seed corpus is empty"):
        run(define(setup, "CNN"), Home.at(tmp_path))
    assert list(tmp_path.glob("steps/train-*")) == []


def test_overlap_between_training_and_dev_is_warned_of(run, done, minute, home):
    setup = minute.but(train=minute.train + minute.dev)
    found = run(define(setup).but(name="overlap"), home, deadline=0)
    assert not found.ending.complete
    assert found.runs["study"].info.status == "KILLED"
    assert any(line.startswith("12 of the 12 sentences") for line in found.said)


def test_each_run_chooses_its_balance_on_dev_and_corrects_with_it(minute, run, tmp_path):
    setup, home = minute.balanced(20, -20, 0), Home.at(tmp_path)
    other = setup.but(recipe=setup.recipe.but(edit_weight=3))
    conditions = {
        "plain": lambda seed: setup.score(setup.corrector(seed)),
        "weighted": lambda seed: other.score(other.corrector(seed)),
    }
    logged = run(Comparison("balance", conditions), home).runs["weighted"].data
    study = read_study("balance", home)
    figure, table = balance(study)
    assert len(figure.figure.axes[0].lines) >= 4 and len(table.rows) == 2
    best = max(study.named("weighted").tried[0], key=lambda row: row["score"])
    assert logged.metrics["dev/f05"] == pytest.approx(best["score"])
    assert logged.metrics["dev/chosen_edit_bias"] == best["settings"]["edit_bias"]
    shutil.rmtree(home.store.root)  # so that the weights are looked for in MLflow
    model, _ = find_model("balance/weighted", home, tmp_path)
    assert model.search.edit_bias == best["settings"]["edit_bias"]
    assert (model.checkpoints[0] / "model.safetensors").exists()
