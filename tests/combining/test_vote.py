from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_study.combining.proposals import _pool, corrected, propose
from gec_study.combining.voting import vote
from gec_study.corpora.corpus import Edit

WORDS = ["the", "The", "a", "cat", "cats", "sat", "sits", "on", "to", ",", ".", "'s", "猫"]
sentences = st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join)
annotators = pytest.mark.parametrize("annotator", ["plain", "errant"])
quick = settings(max_examples=60)


@st.composite
def variants(draw):
    """A source, and outputs that share some changes to it."""
    source = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=8))
    places = st.integers(0, len(source) - 1)
    changes = draw(st.dictionaries(places, st.sampled_from(["", "the cat", *WORDS]), max_size=4))
    outputs = []
    for _ in range(draw(st.integers(2, 4))):
        own = {place: text for place, text in changes.items() if draw(st.integers(0, 3))}
        outputs.append(" ".join(" ".join(own.get(i, w) for i, w in enumerate(source)).split()))
    return " ".join(source), outputs


def voted(source, outputs, at_least=None, weights=None, annotator="plain"):
    named = {str(number): [output] for number, output in enumerate(outputs)}
    weights = dict(zip(named, weights or [1] * len(named), strict=True))
    return vote([source], named, weights, at_least, annotator)[0]


@annotators
@quick
@given(sentences, sentences, st.integers(1, 4), st.data())
def test_one_system_or_copies_of_it_give_its_output(annotator, source, output, copies, data):
    at_least = data.draw(st.none() | st.integers(1, copies))
    assert voted(source, [output] * copies, at_least, annotator=annotator) == output


@annotators
@quick
@given(variants())
def test_a_unanimous_vote_makes_exactly_the_edits_that_every_member_has(annotator, case):
    source, outputs = case
    each = [propose([source], {"": [output]}, annotator)[0] for output in outputs]
    changes = [{(edit.start, edit.end, edit.correction) for edit in own} for own in each]
    common = [e for e in each[0] if all((e.start, e.end, e.correction) in c for c in changes)]
    assert voted(source, outputs, len(outputs), annotator=annotator) == corrected(source, common)


@quick
@given(
    sentences,
    st.lists(st.tuples(sentences, st.sampled_from([0.1, 0.2, 0.7])), min_size=3, max_size=3),
)
def test_the_order_of_the_members_does_not_matter(source, members):
    orders = [zip(*order, strict=True) for order in permutations(members)]
    assert len({voted(source, outputs, 0.1, weights) for outputs, weights in orders}) == 1


def test_the_default_is_more_than_half():
    outputs = ["He goes to a school", "He goes to a school", "He goes to school", "He go to school"]
    assert voted("He go to school", outputs) == "He goes to school"
    assert voted("He go to school", outputs, 2) == "He goes to a school"


def test_weights_add_up_as_written():
    assert voted("a b", ["a c", "a c", "a b"], 0.8, [0.1, 0.7, 0.2]) == "a c"
    assert voted("a b", ["a c", "a c", "a d"], None, [1, 1, 3]) == "a d"


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (["I saw cats .", "I saw dogs .", "I saw dogs ."], "I saw dogs ."),
        (["I saw dogs .", "I saw cats ."], "I saw cats ."),
        (["I saw the cat .", "I saw a cat ."], "I saw a cat ."),
        (["I saw a cat .", "I saw cats ."], "I saw a cat ."),
        (["I left .", "I see cat ."], "I see cat ."),
        (["We saw cat .", "I saw cats ."], "We saw cats ."),
    ],
)
def test_conflicts_go_to_the_votes_then_the_shorter_span_then_the_text(outputs, expected):
    assert voted("I saw cat .", outputs, 1) == expected


def test_an_insertion_that_the_annotator_cut_in_two_stays_whole():
    halves = [Edit(1, 1, ("to",), "M:PREP"), Edit(1, 1, ("the",), "M:DET")]
    assert corrected("go shop", _pool({"a": halves})) == "go to the shop"
