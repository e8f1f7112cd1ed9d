"""Mistakes in a study file that would otherwise give a wrong number."""

import abc
from dataclasses import dataclass

import numpy as np
import pytest

from gec_study import (
    Choice,
    Comparison,
    CrossEntropy,
    Dataset,
    Decode,
    Function,
    GecStudyError,
    Score,
    Store,
    Study,
    score,
)
from gec_study.cli.plan import show_plan
from gec_study.home.home import Home
from gec_study.search.optuna_study import Search
from gec_study.study.results import Basis
from gec_study.user_code.origin import is_users

DEV = Dataset("practice-dev", metric="plain").sample(5)
UKRAINIAN = "Він піти додому вчора ввечері .\tВін пішов додому вчора ввечері .\n" * 30


@dataclass(frozen=True)
class Mine(CrossEntropy):
    layers: tuple[int, ...] = ()
    weight: float | None = None


@pytest.mark.parametrize(
    "wrong", [{"keep_unchanged": 10}, {"reverse": "False"}, {"seed": True}, {"init": "best"}]
)
def test_a_setting_of_another_type_is_refused_by_name(minute, wrong):
    with pytest.raises(GecStudyError, match=f"{next(iter(wrong))} is"):
        minute.corrector(1).but(**wrong)


def test_so_are_those_of_a_users_class_a_set_and_a_metric():
    assert Mine([1, 2], np.float32(0.5)).weight == Mine(weight=1).weight / 2
    for make in (
        lambda: Mine(layers=("1",)),
        lambda: Mine(weight="0.5"),
        lambda: Dataset("practice-dev", unit="letter"),
        lambda: score(DEV.load().sources, DEV, "plain", beta="1"),
    ):
        with pytest.raises(GecStudyError, match=" is "):
            make()


@pytest.mark.parametrize("collect", [set, dict.fromkeys, lambda s: dict.fromkeys(s).keys()])
def test_a_function_must_return_its_sentences_in_order(collect, tmp_path):
    with pytest.raises(GecStudyError, match="Return a list of sentences"):
        Store(tmp_path).build(Decode(Function(lambda sentences: collect(sentences)), DEV))


def test_green_is_called_green():
    assert Basis.of(score(DEV.load().sources, DEV, "green")).measure.label == "GREEN"


def test_languages_are_checked_before_anything_trains(minute, tmp_path):
    (path := tmp_path / "uk.tsv").write_text(UKRAINIAN)
    ukrainian = Dataset(path, language="uk")
    with pytest.raises(GecStudyError, match="learns only 'en'"):
        Decode(minute.corrector(1), ukrainian)
    with pytest.raises(GecStudyError, match="dev set in its language"):
        minute.with_train(ukrainian).corrector(1)
    assert minute.with_train(ukrainian, dev=ukrainian, tests=()).corrector(1).dev == ukrainian
    study = Comparison("uk", {"copy": lambda: Score(Decode(Function(list), Dataset(path)))})
    with pytest.raises(GecStudyError, match="does not look like English"):
        show_plan(study, Home.at(tmp_path / "home"))


def copying(n):
    return Score(Decode(Function(lambda sentences, n: sentences, n=n), DEV))


def test_every_point_of_always_try_is_tried(tmp_path):
    def tried(study):
        search = Search(study, home)
        while search.has_more:
            search.tell(search.ask().number, 0.5)
        return [trial.params["n"] for trial in search.trials]

    (home := Home.at(tmp_path)).open()
    points = ({"n": n} for n in (3, 1, 4))
    study = Study("s", copying, space={"n": Choice(range(9))}, trials=2, always_try=points)
    assert tried(study) == [3, 1, 4]
    assert tried(study.but(always_try=[{"n": 5}])) == [3, 1, 4, 5]


def test_a_plan_refuses_the_pruning_that_the_run_would(tmp_path):
    study = Study("s", copying, space={"n": Choice([1, 2])}, prune_after=1)
    with pytest.raises(GecStudyError, match="prun"):
        show_plan(study, Home.at(tmp_path))


def test_a_class_that_is_made_by_a_call_leaves_the_standard_library_no_code_of_the_users():
    assert type("Made", (CrossEntropy,), {}).__module__ == "abc" and not is_users(abc)
