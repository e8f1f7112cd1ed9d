import math
import random

import pytest

from gec_study.scoring.metrics import score

SOURCE, REFERENCE = "a b c d e f x", "a b c d e f g h"


def test_a_case_worked_out_by_hand(parallel):
    # Of each order, one n-gram holds the kept error x: it misses, and is subtracted too.
    precisions = 5 / 7 * 4 / 6 * 3 / 5 * 2 / 4
    scores = score([SOURCE], parallel([SOURCE], [REFERENCE]), "gleu")
    assert scores.value == pytest.approx(math.exp(1 - 8 / 7) * precisions**0.25)
    assert scores.summary()["gleu"] == scores.value
    assert (scores.total, scores.by_type("main"), scores.hypothesis_m2()) == (None, {}, None)


def test_references_are_drawn_as_python_2_draws_them(parallel):
    share_of_first = sum(random.Random(101 * n).random() < 0.5 for n in range(500)) / 500
    gold = parallel([SOURCE], [REFERENCE], ["p q r s"])
    assert score([REFERENCE], gold, "gleu").value == pytest.approx(share_of_first)


@pytest.mark.filterwarnings("error")
def test_an_empty_output_scores_zero(parallel):
    assert score([""], parallel([SOURCE], [REFERENCE]), "gleu").value == 0
