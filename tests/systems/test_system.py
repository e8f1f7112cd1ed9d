"""What `Decode` asks of a system, with no Ray."""

from dataclasses import dataclass

import pytest

from gec_study import Choice, Comparison, Decode, GecStudyError, Score, Study, System
from gec_study.steps.store import Store
from gec_study.study import checks
from gec_study.tracking.records import entry_records


@dataclass(frozen=True)
class Replace(System):
    old: str
    new: str

    def correct(self, sentences, context):
        context.facts["changed"] = sum(self.old in each for each in sentences)
        return [each.replace(self.old, self.new) for each in sentences]


@dataclass(frozen=True)
class Longest(System):
    systems: tuple

    def members(self):
        return self.systems

    def correct(self, sentences, context):
        rows = zip(*map(context.outputs_of, self.systems), strict=True)
        return [max(row, key=len) for row in rows]


@dataclass(frozen=True)
class Gives(System):
    answer: object

    def correct(self, sentences, context):
        return self.answer


GOES, AN = Replace("go", "goes"), Replace("A ", "An ")


def test_members_are_decoded_by_steps_of_their_own(dev, tmp_path):
    store, output = Store(tmp_path / "steps"), Decode(Longest((GOES, AN)), dev)
    assert (store.build(output) / "hypotheses.txt").read_text() == "He goes home .\nAn apple .\n"
    assert store.manifest(Decode(GOES, dev))["facts"]["changed"] == 1
    assert not output.uses_gpu


@pytest.mark.parametrize(
    ("answer", "said"),
    [(("a",), "1 sentences for 2"), ("ab", "returned str"), (("a", None), "None for sentence 2")],
)
def test_a_wrong_answer_is_refused(dev, tmp_path, answer, said):
    with pytest.raises(GecStudyError, match=said):
        Store(tmp_path / "steps").build(Decode(Gives(answer), dev))


def test_a_system_that_no_seed_changes_runs_once(dev):
    def with_seed(new, seed):
        return Score(Decode(Replace("go", new), dev))

    for trial in (with_seed, lambda new: with_seed(new, 0)):
        study = Study("s", trial, space={"new": Choice(["goes", "went"])}, seeds=3)
        entries = checks.sample_entries(study)
        assert [list(entry.runs) for entry in entries] == [[1], [1]]
        assert study.finalists_of(entries) == []


def test_a_system_with_a_seed_has_finalists_and_no_ensemble(dev):
    def trial(seed, new="x"):
        return Score(Decode(Replace("go", f"{new}{seed}"), dev))

    study = Study("s", trial, space={"new": Choice(["a", "b"])})
    assert len(study.finalists_of(checks.sample_entries(study))) == 2
    (entry,) = checks.sample_entries(Comparison("c", {"a": trial}, seeds=2))
    assert list(entry.runs) == [1, 2]


def test_its_settings_and_facts_are_tracked(dev, tmp_path):
    store, score = Store(tmp_path / "steps"), Score(Decode(GOES, dev))
    store.build(score)
    (entry,) = Comparison("c", {"a": lambda: score}).entries()
    (record,) = entry_records(entry, store)
    assert record.params["system.new"] == "goes"
    assert record.batches[f"dev/{score.output.key}"](tmp_path).metrics["dev/changed"] == 1
    assert entry.runs[1].own_and_shared() == ([score.output, score], [])
