import pytest
from hypothesis import given
from hypothesis import strategies as st

from gec_study.corpora.edits import apply_edits
from gec_study.scoring.annotation.annotate import annotate
from gec_study.scoring.metrics import score

lines = st.lists(st.sampled_from(["a", "A", "be", "sea", ","]), max_size=9).map(" ".join)


@pytest.mark.parametrize(
    ("source", "target", "edits"),
    [
        ("I have cat", "I have a cat", [(2, 2, "a", "M")]),
        ("we go to home", "we go home", [(2, 3, "", "U")]),
        ("this dogs barks", "these dog barks", [(0, 1, "these", "R"), (1, 2, "dog", "R")]),
        ("he always is late", "he is always late", [(1, 3, "is always", "WO")]),
        ("Often I swim", "I often swim", [(0, 2, "I often", "WO")]),
        ("if , it rains go", "if it rains , go", [(1, 2, "", "U"), (4, 4, ",", "M")]),
        ("我 很 快 乐", "我 很 高 兴", [(2, 4, "高 兴", "R")]),
        ("我 吃 饭 在 家", "我 在 家 吃 饭", [(1, 5, "在 家 吃 饭", "WO")]),
        ("a  b ", "a b", []),
    ],
)
def test_types(source, target, edits):
    (found,) = annotate([source], [target], "plain")
    assert [(e.start, e.end, e.correction, e.type) for e in found] == edits


@given(lines, lines)
def test_edits_rebuild_the_target(source, target):
    (edits,) = annotate([source], [target], "plain")
    assert apply_edits(source.split(), edits) == (target, [])


def test_the_gold_is_cut_again_so_its_own_text_scores_one(gold):
    scores = score(["He has gone ."], gold(["He have went .", (0, 3, "X", "He has gone")]), "plain")
    assert scores.value == 1 and scores.total.tp == 2
    assert "plain-1" in scores.signature and "gold:re-extracted" in scores.signature
