import json

import pytest

from benchmarks.papers.__main__ import pseudo_edits
from benchmarks.papers.record import planned
from benchmarks.papers.runs import as_counts, as_scores, read_runs
from gec_study import Dataset, score
from gec_study.scoring.significance import compare


def test_stored_counts_give_the_score_and_the_test_of_the_outputs_themselves():
    gold = Dataset("practice-test")
    corpus = gold.load()
    pairs = [(each.source, each.references[0]) for each in corpus.sentences]

    def correcting(one_in):
        lines = [
            f"{wrong} indeed" if n % one_in else right for n, (wrong, right) in enumerate(pairs)
        ]
        return score(lines, gold, "m2", check=False)

    runs = [correcting(one_in) for one_in in (5, 4, 3, 2)]
    stored = [as_scores(json.loads(json.dumps(as_counts(each)))) for each in runs]
    assert [each.value for each in stored] == pytest.approx([each.value for each in runs])
    expected = compare(runs[:2], runs[2:], paired=True)
    assert expected.difference > 0 and compare(stored[:2], stored[2:], paired=True) == expected


def test_each_stored_run_is_one_that_the_study_files_define():
    stored = [(run["paper"], run["condition"], run["seed"]) for run in read_runs()]
    assert stored and len(set(stored)) == len(stored)
    assert set(stored) <= {each[:3] for each in planned()}


def test_a_share_of_the_pseudo_edits_is_of_the_overall_count_in_all_seeds():
    def run(**tokens):
        return {"pseudo_edits": [{name: [count, 1] for name, count in tokens.items()}]}

    runs = {1: run(overall=10, PUNCT=4, ADJ=6), 2: run(overall=30, PUNCT=6, ADJ=24)}
    _, line = pseudo_edits({"CNN": runs, "none": {1: {"pseudo_edits": []}}})
    assert line.startswith("CNN | 40 | 25.0% | 0.0%")
