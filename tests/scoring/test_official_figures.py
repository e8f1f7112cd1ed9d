"""The official scorers' answers on published outputs, kept in ../shared."""

import csv
import re
from dataclasses import asdict, astuple

import pytest

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import read_lines
from gec_study.scoring.maxmatch.metric import MaxMatch
from gec_study.scoring.metrics import score
from gec_study.scoring.retokenize import tokenize_like
from gec_study.scoring.significance import compare

pytestmark = pytest.mark.filterwarnings("ignore:.*(outside its sentence|not tokenised like)")
CONLL = "conll14st-test-data/noalt/official-2014.combined.m2"


@pytest.fixture(scope="module")
def data(shared):
    return shared / "data"


@pytest.fixture(scope="module")
def maxmatch(data, expected):
    return {
        case["hypothesis"]: score(
            read_lines(data / case["hypothesis"]), Dataset(data / case["gold"]), "m2"
        )
        for case in expected("m2")
    }


def test_maxmatch_totals(expected, maxmatch):
    for case in expected("m2"):
        scores = maxmatch[case["hypothesis"]]
        assert astuple(scores.total) == (case["tp"], case["fp"], case["fn"]), case["hypothesis"]
        assert round(scores.value, 4) == case["f"]


def test_maxmatch_for_every_sentence_and_annotator(shared, data, expected, maxmatch):
    cases = [case for case in expected("m2") if "by_sentence" in case]
    assert cases
    for case in cases:
        scores = maxmatch[case["hypothesis"]]
        annotations = [s.annotations for s in Dataset(data / case["gold"]).load().sentences]
        pairs = list(zip(scores.sources, scores.hypotheses, strict=True))
        ours = [
            (line, each.annotator, *astuple(each.counts), each == scores.sentences[line - 1])
            for line, all_of in enumerate(MaxMatch().against_each_annotator(pairs, annotations), 1)
            for each in all_of
        ]
        with (shared / "expected" / case["by_sentence"]).open() as file:
            _, *rows = csv.reader(file, delimiter="\t")
        assert ours == [tuple(map(int, row)) for row in rows], case["hypothesis"]


def test_errant_totals_and_types(data, expected):
    for case in expected("errant"):
        scores = score(read_lines(data / case["hypothesis"]), Dataset(data / case["gold"]))
        assert astuple(scores.total) == (case["tp"], case["fp"], case["fn"])
        assert round(scores.value, 4) == case["f"]
        for level, table in case["by"].items():
            assert {t: list(astuple(c)) for t, c in scores.by_type(level).items()} == table


def test_gleu(data, expected):
    for case in expected("gleu"):
        gold = Dataset(data / case["source"], [data / path for path in case["references"]])
        assert (
            round(score(read_lines(data / case["hypothesis"]), gold, "gleu").value, 6)
            == (case["gleu"])
        )


def test_edge_cases(expected, tmp_path):
    for number, case in enumerate(expected("edge-cases")):
        (path := tmp_path / f"{number}.m2").write_text(case["gold"])
        for metric in "m2", "errant":
            total = score([case["hypothesis"]], Dataset(path), metric).total
            assert total.precision <= 1 and total.fp >= 0
            assert case[metric] in (None, asdict(total)), (case["case"], metric)


def test_t5_beats_camb_and_two_seeds_are_not_told_apart(maxmatch):
    def test(a, b):
        runs = [[maxmatch[f"outputs/conll14/{name}.txt"]] for name in (a, b)]
        return compare(*runs, paired=False)

    clear, close = test("CAMB", "T5-11B"), test("pretlarge-seed0", "pretlarge-seed4")
    assert clear.p_value < 1e-6 and clear.interval[0] > 0.25
    assert close.p_value > 0.5 and close.interval[0] < 0 < close.interval[1]


@pytest.mark.filterwarnings("error")
def test_tokenize_mends_a_detokenised_output(data):
    gold, lines = Dataset(data / CONLL), read_lines(data / "outputs/conll14/PKU.txt")
    raw = [re.sub(r" ([.,;:?!]|n't|'s)", r"\1", line) for line in lines]
    mended = score(tokenize_like(raw, gold.load()), gold, "m2")
    assert mended.value == pytest.approx(score(lines, gold, "m2").value, abs=0.001)
