"""Real ERRANT, against its own commands."""

import re
from dataclasses import astuple
from importlib import import_module

import pytest

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.formats.m2 import format_m2, read_m2
from gec_study.scoring import gold_edits
from gec_study.scoring.annotation.annotate import annotate
from gec_study.scoring.metrics import score

SOURCES = [
    "My brother have two childs and he live in small flat .",
    "I very like this musics , however it are too loud",
    "yesterday we goed to the the museum , it was intresting .",
    "Nothing here needs to change .",
    "The teachers book is laying in table near from window .",
    "She can not to swim but she has been learn .",
]
FIRST = [
    "My brother has two children and he lives in a small flat .",
    "I like this music very much . However , it is too loud .",
    "Yesterday we went to the museum ; it was interesting .",
    "Nothing here needs to change .",
    "The teacher 's book is lying on the table near the window .",
    "She can not swim , but she has been learning .",
]
SECOND = [
    "My brother has two kids and lives in a small flat .",
    "I really like this music , but it is too loud .",
    "Yesterday , we went to the museum . It was interesting .",
    "Here nothing needs to change .",
    SOURCES[4],
    "She ca n't swim but she is learning .",
]
OUTPUT = [
    "My brother has two childs and he lived in a small flat .",
    "I really like these musics , however it is too loud .",
    "",
    "Nothing needs here to change .",
    "The teachers book is laying on on on the table near window .",
    "She can not swim but she has been learn .",
]
NUCLE = [
    "This informations is help for us in in here .",
    (0, 2, "Nn", "This information"),
    (3, 4, "Wform", "helpful"),
    (6, 7, "Rloc-", ""),
    (8, 9, "Um", ""),
]


@pytest.fixture
def official(monkeypatch, capsys):
    from gec_study.scoring.annotation.errant_annotator import _errant

    loaded = _errant()
    monkeypatch.setattr("errant.load", lambda language: loaded)

    def run(command, *arguments):
        monkeypatch.setattr("sys.argv", [command, *map(str, arguments)])
        import_module(f"errant.commands.{command}").main()
        return capsys.readouterr().out

    return run


@pytest.fixture
def official_m2(official, tmp_path):
    def make(name, *targets):
        files = [tmp_path / f"{name}{number}.txt" for number in range(len(targets) + 1)]
        for file, lines in zip(files, (SOURCES, *targets), strict=True):
            file.write_text("\n".join(lines) + "\n")
        out = tmp_path / f"{name}.m2"
        official("parallel_to_m2", "-orig", files[0], "-cor", *files[1:], "-out", out)
        return out

    return make


def test_edits_equal_errant_parallel_also_from_cached_parses(official_m2, monkeypatch, tmp_path):
    monkeypatch.setenv("GEC_STUDY_CACHE", str(tmp_path))
    for targets in FIRST, SECOND, OUTPUT:
        theirs = [sentence.annotations[0] for sentence in read_m2(official_m2("x", targets))]
        assert annotate(SOURCES, targets) == theirs


@pytest.mark.parametrize("beta", [0.5, 2])
@pytest.mark.parametrize(
    ("mode", "flag"), [("correction", "-cs"), ("span-detection", "-ds"), ("token-detection", "-dt")]
)
def test_counts_equal_errant_compare(official, official_m2, parallel, mode, flag, beta):
    hypothesis, reference = official_m2("hyp", OUTPUT), official_m2("ref", FIRST, SECOND)
    files = ["-hyp", hypothesis, "-ref", reference]
    printed = official("compare_m2", *files, flag, "-cat", 3, "-b", beta)
    rows = re.findall(r"^([A-Z:]+) +(\d+) +(\d+) +(\d+)", printed, re.MULTILINE)
    theirs = {name: tuple(map(int, numbers)) for name, *numbers in rows}
    assert len(theirs) > 5
    for system, gold in [
        (OUTPUT, Dataset(reference)),
        (read_m2(hypothesis), Dataset(reference)),
        (OUTPUT, parallel(SOURCES, FIRST, SECOND)),
    ]:
        scores = score(system, gold, "errant", mode=mode, beta=beta)
        assert {name: astuple(c) for name, c in scores.by_type("full").items()} == theirs


def test_the_hypothesis_m2_is_errant_parallels(official_m2, parallel):
    scores = score(OUTPUT, parallel(SOURCES, FIRST))
    assert scores.hypothesis_m2() == official_m2("hyp", OUTPUT).read_text()


def test_an_uncorrected_error_counts_only_for_detection(gold):
    marked = gold(["It was a glorb day .", (3, 4, "UNK", "glorb")])
    hypothesis = ["It was a glorious day ."]
    assert astuple(score(hypothesis, marked).total) == (0, 1, 0)
    assert astuple(score(hypothesis, marked, mode="span-detection").total) == (1, 0, 0)


def test_nucle_labels_are_retyped_and_spans_stay_as_published(gold):
    scores = score(["This information is helpful for us in in here ."], gold(NUCLE), "errant")
    assert astuple(scores.total) == (1, 1, 3)
    assert astuple(scores.by_type("full")["R:NOUN:INFL"]) == (0, 1, 1)
    assert set(scores.by_type("operation")) == {"R", "U"}
    assert "gold:published,re-typed" in scores.signature


def test_minimised_gold_equals_errant_m2(official, write_m2, tmp_path):
    path, out = write_m2(NUCLE), tmp_path / "out.m2"
    official("m2_to_m2", "-gold", path, "-out", out)
    assert gold_edits.retyped(read_m2(path), minimise=True) == [read_m2(out)[0].annotations]
    assert format_m2(read_m2(out)) != path.read_text()


def test_a_reference_scores_one_against_re_extracted_spans_only(gold):
    wide = gold(["He have went home .", (0, 4, "R:OTHER", "He has gone home")])
    published, again = (
        score(["He has gone home ."], wide, gold_spans=spans)
        for spans in ("published", "re-extracted")
    )
    assert (published.value, again.value) == (0, 1)
    assert published.signature != again.signature
