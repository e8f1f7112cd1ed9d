from dataclasses import astuple
from functools import cache
from itertools import pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_study.corpora.corpus import Edit
from gec_study.errors import GecStudyWarning
from gec_study.scoring.maxmatch import metric as maxmatch
from gec_study.scoring.maxmatch.arc_search import ArcSearch
from gec_study.scoring.maxmatch.lattice import Lattice
from gec_study.scoring.maxmatch.step_search import StepSearch
from gec_study.scoring.metrics import score

tokens = st.lists(st.sampled_from("abc"), max_size=5)


def counts(hypotheses, gold, **options):
    return astuple(score(hypotheses, gold, "m2", check=False, **options).total)


def cheapest_steps_by_table(source, target, substitution):
    def steps(i, j):
        if i < len(source) and j < len(target):
            yield (i + 1, j + 1), substitution * (source[i] != target[j])
        if i < len(source):
            yield (i + 1, j), 1
        if j < len(target):
            yield (i, j + 1), 1

    @cache
    def rest(cell):
        return min((cost + rest(following) for following, cost in steps(*cell)), default=0)

    found, reached = set(), {(0, 0)}
    for cell in product(range(len(source) + 1), range(len(target) + 1)):
        for following, cost in steps(*cell) if cell in reached else ():
            if cost + rest(following) == rest(cell):
                found.add((cell, following))
                reached.add(following)
    return found


def brute_force(source, target, gold, limit):
    """(gold edits met, other edits) of the best among all cuttings of all paths."""
    steps = set().union(*(cheapest_steps_by_table(source, target, cost) for cost in (1, 2)))

    def walks(cell):
        for start, end in steps:
            if start == cell:
                yield [cell, end]
                yield from ([cell, *walk] for walk in walks(end))

    @cache
    def best(cell):
        options = []
        for walk in walks(cell):
            (i, j), (last_i, last_j) = cell, walk[-1]
            kept = sum(
                (k - a, m - b) == (1, 1) and source[a] == target[b]
                for (a, b), (k, m) in pairwise(walk)
            )
            length, (missed, steps_after, edits) = len(walk) - 1, best(walk[-1])
            if length == 1 or kept <= limit:
                if (i, last_i, " ".join(target[j:last_j])) in gold:
                    options.append((missed - 1, steps_after, edits))
                else:
                    options.append((missed, steps_after + length, edits + (kept < length)))
        return min(options, default=(0, 0, 0))

    return -best((0, 0))[0], best((0, 0))[2]


@st.composite
def cases(draw):
    """Gold edits here replace or delete. Which arc a gold insertion rewards is not defined."""
    source, target = draw(tokens), draw(tokens)
    cuts = sorted(draw(st.sets(st.integers(0, len(source)))))
    gold = []
    for start, end in pairwise(cuts):
        j = draw(st.integers(0, len(target)))
        new = target[j : j + draw(st.integers(0, 2))]
        if new != source[start:end]:
            gold.append((start, end, " ".join(new)))
    return source, target, gold


def search(kind, source, target, gold, limit):
    graph = Lattice(source, target).graph()
    arcs = kind(graph, limit).best_edits([Edit(s, e, (c,), "") for s, e, c in gold])
    cells = [(graph.cells[first], graph.cells[last]) for first, last in arcs]
    edits = [(i, last_i, " ".join(target[j:last_j])) for (i, j), (last_i, last_j) in cells]
    rebuilt = list(source)
    for start, end, text in reversed(edits):
        rebuilt[start:end] = text.split()
    assert rebuilt == target
    met = sum(edit in gold for edit in edits)
    return met, len(edits) - met


@settings(max_examples=300)
@given(*[st.lists(st.sampled_from("abcd"), max_size=14)] * 2)
def test_the_lattice_holds_the_cheapest_steps_at_both_costs(source, target):
    graph = Lattice(source, target).graph()
    ours = {
        (graph.cells[node], graph.cells[following]): costs
        for node, steps in enumerate(graph.steps)
        for following, _, costs in steps
    }
    one, two = (cheapest_steps_by_table(source, target, cost) for cost in (1, 2))
    assert ours == {step: (step in one) + (step in two) for step in one | two}


@settings(max_examples=300)
@given(cases(), st.integers(0, 3))
def test_the_linear_search_equals_brute_force(case, limit):
    assert search(StepSearch, *case, limit) == brute_force(*case, limit)


@settings(max_examples=300)
@given(cases())
def test_the_official_search_meets_as_many_gold_edits_as_brute_force(case):
    (met, others), (most, fewest) = search(ArcSearch, *case, 2), brute_force(*case, 2)
    assert met == most
    assert fewest <= others <= fewest + 1  # m2scorer's penalties can tie with one more edit


def test_wrong_edits_merge_across_few_unchanged_words(gold):
    clean, hypothesis = gold(["We met at the old mill ."]), ["They met at a old mill ."]
    assert counts(hypothesis, clean) == (0, 1, 0)
    assert counts(hypothesis, clean, max_unchanged_words=1) == (0, 2, 0)


def test_a_gold_edit_may_span_unchanged_words_or_have_alternatives(gold):
    wide = gold(["Tom have not ate .", (1, 4, "Vt", "has not eaten||did not eat")])
    assert counts(["Tom did not eat ."], wide) == (1, 0, 0)
    assert counts(["Tom has not eaten ."], wide, max_unchanged_words=0) == (0, 2, 1)


def test_one_gold_insertion_rewards_one_place(gold):
    article = gold(["I fed cat .", (2, 2, "Det", "the")])
    assert counts(["I fed the the the cat ."], article) == (1, 1, 0)


def test_whitespace_and_casing_can_be_ignored(gold):
    clean, hypothesis = gold(["we cycle to school every day"]), ["We cycle to school everyday"]
    assert counts(hypothesis, clean) == (0, 2, 0)
    assert counts(hypothesis, clean, ignore_whitespace_casing=True) == (0, 0, 0)


def test_beta_steers_the_choice_of_annotator(gold):
    few = [(0, 1, "X", "A", 0)]
    many = [(0, 1, "X", "A", 1), (1, 2, "X", "B", 1), (2, 3, "X", "C", 1), (3, 4, "X", "D", 1)]
    both = gold(["a b c d", *few, *many])
    assert counts(["A B c d"], both) == (2, 0, 2)
    assert counts(["A B c d"], both, beta=2) == (1, 1, 0)


def test_flawed_gold_is_scored_as_m2scorer_scores_it(gold):
    outside = gold(["a b c", (0, 1, "X", "A"), (2, 9, "X", "C")])
    with pytest.warns(GecStudyWarning, match="outside"):
        assert counts(["A b c"], outside) == (1, 0, 0)
    assert counts(["A b C"], gold(["a b c", (2, 3, "X", "C"), (0, 1, "X", "A")])) == (1, 1, 1)
    assert counts(["A b c"], gold(["a b c", (0, 1, "X", "A"), (0, 1, "X", "A")])) == (2, 0, 0)


def test_parallel_references_give_edits_and_the_signature_says_so(parallel):
    scores = score(["他 很 高 兴"], parallel(["他 很 高 心"], ["他 很 高 兴"], unit="char"))
    assert astuple(scores.total) == (1, 0, 0)
    assert "unit:char" in scores.signature and "gold:re-extracted" in scores.signature


def test_only_a_loop_leaves_the_official_search(gold, monkeypatch):
    sizes = []

    class Watched(ArcSearch):
        def __init__(self, graph, limit):
            sizes.append(len(graph.target))
            super().__init__(graph, limit)

    monkeypatch.setattr(maxmatch, "ArcSearch", Watched)
    block = ["She walk to the shop .", (1, 2, "SVA", "walks")]
    hypotheses = ["She walks to the shop .", "She walks " + "to the shop " * 660]
    with pytest.warns(GecStudyWarning, match="1 of its lines, first at line 2"):
        assert counts(hypotheses, gold(block, block)) == (2, 1, 0)
    assert sizes == [6]
