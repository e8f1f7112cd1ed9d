"""Groups of sentences, and the caveats in a signature."""

import json
from dataclasses import astuple

import pytest

from gec_study import Dataset, GecStudyError, score
from gec_study.cli.main import app
from gec_study.corpora.corpus import Sentence
from gec_study.corpora.formats.m2 import format_m2
from gec_study.corpora.lines import read_lines, write_lines, write_text
from gec_study.home.migration import current_scores, record_of_old_run
from gec_study.scoring.groups import scores_by_group
from gec_study.scoring.scores import ScoredSentence, Scores
from gec_study.scoring.significance import compare, compare_by_group
from gec_study.study.results import Basis

SENTENCES = [
    Sentence(s.source, s.references[:1], {0: s.annotations[0]})
    for s in Dataset("practice-dev").load().sentences[:90]
]
LABELS = ["B1", "A2", "C1"] * 30
OUTPUT = [s.references[0] if n % 3 == 2 or n < 20 else s.source for n, s in enumerate(SENTENCES)]


@pytest.fixture
def path(tmp_path):
    write_text(tmp_path / "gold.m2", format_m2(SENTENCES))
    return tmp_path / "gold.m2"


@pytest.mark.parametrize("metric", ["m2", "plain", "gleu"])
def test_a_group_has_the_score_of_its_own_sentences(path, tmp_path, metric):
    scores = score(OUTPUT, Dataset(path, groups=LABELS), metric)
    parts = scores_by_group(Scores.from_json(scores.to_json()))
    assert list(parts) == ["A2", "B1", "C1"] and parts["A2"].value < parts["C1"].value
    for first, label in enumerate(LABELS[:3]):
        write_text(tmp_path / f"{label}.m2", format_m2(SENTENCES[first::3]))
        alone = score(OUTPUT[first::3], Dataset(tmp_path / f"{label}.m2"), metric)
        assert (parts[label].value, parts[label].total) == (pytest.approx(alone.value), alone.total)


def test_labels_follow_their_sentences_and_leave_the_identity_alone(path, tmp_path):
    write_lines(tmp_path / "levels.txt", [*LABELS, ""])
    gold = Dataset(path, groups=tmp_path / "levels.txt")
    assert gold.identity() == Dataset(path).identity() and not Dataset(path).groups()
    known = {(s.source, label) for s, label in zip(SENTENCES, LABELS, strict=True)}
    part = gold.sample(20)
    assert set(zip(part.load().sources, part.groups(), strict=True)) <= known
    assert (gold + Dataset(path)).groups() == (*LABELS, *["unlabelled"] * 90)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Level,source,target\nA1,I is .,I am .\n,We is .,We are .\n"),
        ("a.jsonl", '{"src": "I .", "tgt": "I .", "group": "A1"}\n{"src": "I .", "tgt": "I ."}'),
    ],
)
def test_a_column_gives_the_groups(tmp_path, name, text):
    write_text(tmp_path / name, text)
    assert Dataset(tmp_path / name).groups() == ("A1", "unlabelled")


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["level", *LABELS], "91 labels for 90"), (range(90), "limit is 50"), ("no.txt", "no.txt")],
)
def test_bad_labels_are_refused(path, labels, message):
    with pytest.raises(GecStudyError, match=message):
        Dataset(path, groups=labels).load()


def test_each_group_is_tested_on_its_own(path):
    gold = Dataset(path, groups=LABELS)
    better = [s.references[0] if n % 3 else OUTPUT[n] for n, s in enumerate(SENTENCES)]
    a, b = ([score(lines, gold, "plain")] for lines in (OUTPUT, better))
    found = compare_by_group(a, b, paired=False, resamples=200)
    assert {label for label, each in found.items() if each.p_value < 0.05} == {"A2"}
    with pytest.raises(GecStudyError, match="same groups"):
        compare_by_group(a, [score(better, Dataset(path), "plain")], paired=False)


def format_1_json(gold, count):
    rows = [astuple(ScoredSentence("a", "a", 0))] * count
    head = {"metric": "m2", "signature": "m2|unit:word", "gold": gold, "gold_identity": "x"}
    return json.dumps({"format": 1, **head, "value": 1.0, "beta": 0.5, "sentences": rows})


def test_stored_bea_dev_scores_have_their_levels():
    parts = scores_by_group(current_scores(Scores.from_json(format_1_json("bea-dev", 4384))))
    sizes = {label: len(part.sentences) for label, part in parts.items()}
    assert sizes == {"A": 1037, "B": 1290, "C": 1069, "N": 988}
    assert not current_scores(Scores.from_json(format_1_json("bea-dev", 12))).groups


def test_a_stored_sample_says_so_and_still_equals_its_tracked_basis():
    stored = current_scores(Scores.from_json(format_1_json("bea-dev[sample 5]", 5)))
    assert stored.signature == "m2|unit:word|not-comparable:sample"
    tags = {"metric/dev": "m2", "gold/dev": "bea-dev[sample 5]", "signature/dev": "m2|unit:word"}
    tracked = Basis(
        "bea-dev[sample 5]", "x", "m2", record_of_old_run(tags, {}, {})["signature/dev"]
    )
    assert {tracked} == {Basis.of(stored)} and list(tracked.caveats) == ["sample"]


def test_a_part_of_a_set_is_known_by_how_it_was_made(path):
    whole = Dataset(path, name="mine[sample 2]")
    assert "sample" not in score(OUTPUT, whole, "m2").caveats
    for part in (whole.sample(1), *whole.hold_out(1), whole + whole.sample(1)):
        assert "sample" in score(part.load().sources, part, "m2").caveats


def test_a_seed_that_loops_is_still_compared_with_the_others(path):
    scores = score(OUTPUT, Dataset(path), "m2")
    assert compare([scores], [scores.marked("loops")], paired=False, resamples=100).p_value == 1


def test_each_level_of_bea_dev_has_the_score_of_its_slice(shared, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("GEC_STUDY_DATA", str(shared / "data"))
    output = shared / "data/outputs/bea-dev/T5-11B.txt"
    options = ["--gold", "bea-dev", "--metric", "m2", "--by", "group", "--json"]
    app(["score", str(output), *options], standalone_mode=False)
    found = json.loads(capsys.readouterr().out)
    assert list(found["not_comparable"]) == ["metric"]
    sentences, lines = Dataset("bea-dev").load().sentences, read_lines(output)
    for label, part in {"A": slice(1037), "C": slice(2327, 3396), "N": slice(-988, None)}.items():
        write_text(tmp_path / f"{label}.m2", format_m2(sentences[part]))
        alone = score(lines[part], Dataset(tmp_path / f"{label}.m2"), "m2")
        assert found["by_group"][label] == pytest.approx(
            {"sentences": len(alone.sentences), **alone.overall()}
        )
