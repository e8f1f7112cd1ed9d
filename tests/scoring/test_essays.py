"""MultiGEC-2025's files. The expected GLEU is the shared task's: syntok, then `gleu -f`."""

import pytest
from typer.testing import CliRunner

from gec_study import Dataset
from gec_study.cli.commands.data import app
from gec_study.corpora.formats.essays import read_essays, write_essays
from gec_study.correcting.cutting import Cutter
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.scoring.inputs import open_gold, score_file

ESSAYS = {
    "orig": {"a1": "Der Hund sind well-known.\n\nEr laufen im Park herum.", "7": "Wir geht heim."},
    "ref1": {"a1": "Der Hund ist well-known.\n\nEr läuft im Park herum.", "7": "Wir gehen heim."},
    "ref2": {"7": "Wir gehen nach Hause."},
    "hypo1": {"7": "Wir gehen heim.", "a1": "Der Hund ist well-known. Er laufen im Park herum."},
}


@pytest.fixture
def files(tmp_path):
    paths = {kind: tmp_path / f"de-own-{kind}-dev.md" for kind in ESSAYS}
    for kind, essays in ESSAYS.items():
        write_essays(paths[kind], essays)
    return paths


def scored(files, metric=None, tokenize=True):
    gold = open_gold(None, files["orig"], [files["ref1"], files["ref2"]], tokenize=tokenize)
    return score_file(files["hypo1"], gold, metric, tokenize=tokenize)


def test_essays_are_matched_by_id_and_scored_whole(files):
    scores = scored(files)
    assert scores.sources[0] == "Der Hund sind well -known . Er laufen im Park herum ."
    assert scores.value == pytest.approx(0.4074276, abs=1e-6)
    assert scores.signature.endswith("references:2|rounds:500|tokens:syntok")
    with pytest.warns(GecStudyWarning, match="--tokenize"):
        assert list(scored(files, tokenize=False).caveats) == ["tokenisation"]
    assert Dataset(files["orig"]).language == "de" and not Dataset(files["orig"]).has_references


def test_an_essay_may_be_longer_than_any_sentence(files):
    for kind in ("orig", "ref1", "hypo1"):
        write_essays(files[kind], ESSAYS["ref1"] | {"a1": "Es regnet heute, sagt sie. " * 400})
    assert len(scored(files, "green").hypotheses[0].split()) == 2800
    with pytest.raises(GecStudyError, match=r"2,800 tokens.*gleu or green"):
        scored(files, "m2")


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("hypo1", "### essay_id = 7\nWir.\n", "lacks essay 'a1'"),
        ("hypo1", "### essay_id = 7\nWir.\n### essay_id = 7\n", "line 3: essay '7' stands twice"),
        ("hypo1", "### essay_id = 7\nWir. ### essay_id = a1\nEr.\n", "line 2: expected a line"),
        ("ref2", "### essay_id = 8\nWir.\n", "an essay '8', which"),
        ("ref2", "Wir gehen.\n", "line 1: expected a line"),
        ("ref1", "### essay_id = 7\nWir.\n", "'a1' .* has no reference"),
    ],
)
def test_a_mismatch_is_named(files, kind, text, message):
    files[kind].write_text(text)
    with pytest.raises(GecStudyError, match=message):
        scored(files)


def test_essays_go_out_as_lines_and_come_back_with_their_ids(files, tmp_path):
    def run(*arguments):
        CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    with pytest.warns(GecStudyWarning, match="tokenised"):
        run("export", files["orig"], "--ref", files["ref1"], "-o", tmp_path / "dev")
    run("submission", tmp_path / "dev.ref0", "--essays", files["orig"], "-o", files["hypo1"])
    flat = {name: " ".join(text.split()) for name, text in ESSAYS["ref1"].items()}
    assert read_essays(files["hypo1"]) == flat


@pytest.mark.parametrize("tokenized", [False, True])
def test_a_corrector_never_sees_the_ids(tokenized):
    text = "\ufeff### essay_id = he_go\r\nwe is\n\n### essay_id = 2\nit are"
    sentences = Cutter(tokenized=tokenized).sentences(text)
    assert [[token.text for token in each] for each in sentences] == [["we", "is"], ["it", "are"]]
