"""`compare` on files. tests/reports has it on tracked runs."""

import json
from pathlib import Path

import pytest

from gec_study.cli.main import app
from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import read_lines, write_lines
from gec_study.errors import GecStudyError
from gec_study.scoring.metrics import score

GOLD = Dataset("practice-test")
QUICK = "--gold practice-test --metric plain --resamples 200"


@pytest.fixture(autouse=True)
def values(tmp_path, monkeypatch):
    """The file named N has the first N sentences put right."""
    monkeypatch.chdir(tmp_path)
    sentences, found = GOLD.load().sentences, {}
    for n in (0, 60, 61, 70, 150, 160, 200):
        lines = [s.references[0] if i < n else s.source for i, s in enumerate(sentences)]
        write_lines(Path(str(n)), lines)
        found[n] = lines
    return lambda n: score(found[n], GOLD, "plain").value


@pytest.fixture
def compare(capsys):
    def run(line, *more):
        app(["compare", *line.split(), *map(str, more)], standalone_mode=False)
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return run


def test_the_difference_is_b_minus_a_and_repeats(compare, values):
    found = compare(f"60 150 {QUICK} --json")
    assert found["difference"] == pytest.approx(values(150) - values(60))
    assert 0 < found["interval"][0] < found["difference"] < found["interval"][1]
    assert found["p_value"] < 0.001 and not found["counts_training_noise"]
    assert found == compare(f"60 150 {QUICK} --json")


@pytest.mark.parametrize(
    "references", ["--source 0 --ref 200 --metric gleu", "--gold practice-test --metric m2"]
)
def test_a_system_does_not_differ_from_itself(compare, references):
    found = compare(f"60 60 {references} --resamples 200 --json")
    assert (found["difference"], found["interval"], found["p_value"]) == (0, [0, 0], 1)


def test_seeds_are_joined_by_commas(compare, values):
    found = compare(f"60,70 150,160 {QUICK} --paired --json")
    assert found["difference"] == pytest.approx(
        (values(150) + values(160) - values(60) - values(70)) / 2
    )
    assert found["counts_training_noise"]


def test_three_systems_are_corrected_for_being_two_comparisons(compare):
    alone = compare(f"60 70 {QUICK} --json")["p_value"]
    found = compare(f"60 70 61 {QUICK} --json")
    assert "difference" not in found
    assert found["comparisons"][0]["p_value"] == pytest.approx(2 * alone)


def test_the_table_says_what_it_does_not_count(compare):
    printed = compare(f"60 150 {QUICK} --by main")
    assert "training noise is not counted" in printed and "synthetic" in printed
    assert "150 against 60" in printed


def test_it_says_which_types_and_sentences_changed(compare):
    found = compare(f"60 150 {QUICK} --examples 2 --json")
    sentences = GOLD.load().sentences
    gained = [n + 1 for n in range(60, 150) if sentences[n].source not in sentences[n].references]
    only = found["only_right"]
    assert (only["b"]["lines"], only["a"]["lines"]) == (gained, [])
    first = sentences[gained[0] - 1]
    assert len(only["b"]["examples"]) == 2
    assert only["b"]["examples"][0] == {
        "line": gained[0],
        "source": first.source,
        "right": first.references[0],
        "wrong": first.source,
    }
    a, b = (score(read_lines(name), GOLD, "plain").by_type() for name in ("60", "150"))
    for name, change in found["by_type"].items():
        assert change["more_right"] == b[name].tp - a[name].tp
        assert change["difference"] == pytest.approx(b[name].f() - a[name].f())
    p_values = [change["p_value"] for change in found["by_type"].values()]
    assert p_values == sorted(p_values) and p_values[0] < 0.01
    printed = compare(f"60 150 {QUICK}")
    assert "types that differ most" in printed and f"line {gained[0]}\n" in printed
    assert f"150 got right and 60 got wrong: {len(gained)}" in printed


def test_under_maxmatch_types_are_compared_by_recall(compare):
    line = "60 150 --gold practice-test --metric m2 --resamples 200"
    a, b = (score(read_lines(name), GOLD, "m2").gold_types() for name in ("60", "150"))
    found = compare(f"{line} --json")["by_type"]
    expected = {name: b[name].recall - a[name].recall for name in a.keys() & b.keys()}
    assert {name: found[name]["difference"] for name in expected} == pytest.approx(expected)
    assert "recall in the error types" in compare(line)


def test_by_group(compare):
    write_lines("levels", ["early"] * 60 + ["late"] * (len(GOLD.load().sentences) - 60))
    line = "60 150 --source 0 --ref 200 --metric plain --resamples 200 --by group"
    found = compare(f"{line} --groups levels --json")["by_group"]
    assert found["early"]["scores"] == [1, 1] and found["early"]["p_value"] == 1
    assert found["late"]["scores"][0] == 0 and found["late"]["p_value"] < 0.001
    assert "F0.5 by group" in compare(f"{line} --groups levels")
    with pytest.raises(GecStudyError, match="has no groups"):
        compare(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"60 {QUICK}", "at least two"),
        ("60 70", "Give --gold"),
        (f"60,65 70 {QUICK}", "no file '65'"),
        (f"60,60 70 {QUICK}", "names a file twice"),
        (f"60,61 70 {QUICK} --paired", "cannot be paired"),
    ],
)
def test_mistakes_are_named(compare, line, message):
    with pytest.raises(GecStudyError, match=message):
        compare(line)


@pytest.mark.parametrize(
    ("a", "b", "told_apart"),
    [("CAMB", "T5-11B", True), ("pretlarge-seed0", "pretlarge-seed4", False)],
)
def test_published_outputs_on_conll(compare, shared, monkeypatch, a, b, told_apart):
    monkeypatch.setenv("GEC_STUDY_DATA", str(shared / "data"))
    files = (shared / "data" / "outputs" / "conll14" / f"{name}.txt" for name in (a, b))
    found = compare("--gold conll-2014 --json", *files)
    assert (found["interval"][0] > 0) == told_apart
    assert found["p_value"] < 1e-6 if told_apart else found["p_value"] > 0.5
