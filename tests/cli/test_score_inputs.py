"""Outputs and gold files as toolkits write them. Every sentence here is model-written."""

import json
import unicodedata
import warnings
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gec_study import Dataset, score
from gec_study.cli.main import app
from gec_study.errors import GecStudyError, GecStudyWarning

pytestmark = pytest.mark.filterwarnings("error::gec_study.errors.GecStudyWarning")

SOURCES = [
    "Our teacher do n't allow calculators , sadly .",
    "Last week Zoë 's uncle sell his motorbike .",
    "They talked with about the café 's opening .",
]
RIGHT = [
    "Our teacher does n't allow calculators , sadly .",
    "Last week Zoë 's uncle sold his motorbike .",
    "They talked about the café 's opening .",
]
EDITS = [
    [(2, 3, "R:VERB:SVA", "does")],
    [(5, 6, "R:VERB:TENSE", "sold")],
    [(2, 3, "U:PREP", "")],
]
UKRAINIAN = ["Ми бачили кота собаку .", "Вони читає цікаву книгу ."]
UKRAINIAN_EDITS = [[(3, 3, "Conjunction", "і")], [(1, 2, "G/Number", "читають")]]
UKRAINIAN_RIGHT = ["Ми бачили кота і собаку .", "Вони читають цікаву книгу ."]


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def write_m2(name, sources, edits):
    def block(source, own):
        rest = "REQUIRED|||-NONE-|||0"
        return [f"S {source}", *(f"A {a} {b}|||{t}|||{c}|||{rest}" for a, b, t, c in own), ""]

    write(name, (line for each in zip(sources, edits, strict=True) for line in block(*each)))


def raw(lines):
    return [x.replace(" .", ".").replace(" ,", ",").replace(" n't", "n't") for x in lines]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_m2("gold.m2", SOURCES, EDITS)
    write_m2("uk.m2", UKRAINIAN, UKRAINIAN_EDITS)


@pytest.fixture
def run(capsys):
    def scored(line):
        app(["score", *line.split(), "--json"], standalone_mode=False)
        found = json.loads(capsys.readouterr().out)
        return found | {"counts": tuple(map(found.get, ("tp", "fp", "fn")))}

    return scored


@pytest.mark.parametrize(
    ("decorate", "seen"),
    [
        (lambda n, line: f"{n}\t{line}", "text before"),
        (lambda n, line: f"D-{n}\t-0.31\t{line}", "text before"),
        (lambda n, line: f"essay_{n},{line}", "text before"),
        (lambda n, line: json.dumps({"output": line}, ensure_ascii=False), "text before"),
        (lambda n, line: f"{['Sure', 'Fixed', 'Here it is'][n]}: {line}", "text before"),
        (lambda n, line: f'"{line}"', "text before"),
        (lambda n, line: f"<pad> {line}</s>", "text before"),
        (lambda n, line: f"{line}<|endoftext|>", "text after"),
        (lambda n, line: f"{line}\t-{n}.5", "text after"),
        (lambda n, line: f"{SOURCES[n]}\t{line}", "its source as well"),
        (lambda n, line: f"{line} ||| {SOURCES[n]}", "its source as well"),
        (lambda n, line: line.replace("motor", "motor@@ "), "subword marks"),
        (lambda n, line: line.replace("motor", "motor ##"), "subword marks"),
        (lambda n, line: "▁" + line.replace(" ", " ▁"), "subword marks"),
        (lambda n, line: line.replace("'", "&apos;"), "escapes"),
        (lambda n, line: json.dumps(line)[1:-1], "escapes"),
    ],
)
def test_a_decorated_output_is_refused_by_name(run, decorate, seen):
    write("hyp.txt", (decorate(*each) for each in enumerate(RIGHT)))
    with pytest.raises(GecStudyError, match=rf"hyp.txt .*{seen}.* Line \d is "):
        run("hyp.txt --gold gold.m2 --metric m2")
    found = run("hyp.txt --gold gold.m2 --metric m2 --no-check")
    assert found["f"] < 1 and "format" in found["not_comparable"]


@pytest.mark.parametrize(
    ("change", "seen"),
    [
        (str.lower, "no capital letters"),
        (lambda line: unicodedata.normalize("NFD", line), "Unicode normalisation"),
    ],
)
def test_a_loss_on_every_line_is_warned_of(run, change, seen):
    write("hyp.txt", map(change, RIGHT))
    with pytest.warns(GecStudyWarning, match=seen):
        assert "not-comparable:format" in run("hyp.txt --gold gold.m2 --metric m2")["signature"]


def test_what_the_gold_does_on_every_line_is_a_correction(run):
    sources = [f"Anna asked question {n} twice" for n in range(12)]
    write_m2("gold.m2", sources, [[(5, 5, "M:PUNCT", ":")]] * 12)
    write("hyp.txt", (f"{source} :" for source in sources))
    found = run("hyp.txt --gold gold.m2 --metric m2")
    assert (found["counts"], found["not_comparable"]) == ((12, 0, 0), {})


@given(st.lists(st.sampled_from(["source", "reference", "inner"]), min_size=30, max_size=30))
def test_ordinary_edits_raise_no_doubt(choices):
    gold = Dataset("practice-dev").sample(30)
    texts = (
        {"source": s.source, "reference": s.references[0], "inner": s.source.replace(" ", " a ", 1)}
        for s in gold.load().sentences
    )
    lines = [each[choice] for each, choice in zip(texts, choices, strict=True)]
    assert list(score(lines, gold, "plain").caveats) == ["sample"]


@pytest.mark.parametrize("tokenised", ["", "src", "src hyp", "ref", "src ref"])
def test_tokenize_gives_one_score_whichever_files_are_raw(run, tokenised):
    for name, lines in {"src": SOURCES, "ref": RIGHT, "hyp": RIGHT}.items():
        write(name, lines if name in tokenised else raw(lines))
    found = run("hyp --source src --ref ref --metric m2 --tokenize")
    assert (found["counts"], list(found["not_comparable"])) == ((3, 0, 0), ["retokenised"])


def test_a_raw_reference_is_named(run):
    write("src", SOURCES), write("one", RIGHT), write("two", raw(RIGHT))
    with pytest.warns(GecStudyWarning, match="two is not tokenised like its source"):
        found = run("one --source src --ref one --ref two --metric m2")
    assert list(found["not_comparable"]) == ["tokenisation"]


def test_english_errant_reads_another_language_only_on_request(run):
    write("hyp.txt", UKRAINIAN_RIGHT)
    with pytest.raises(GecStudyError, match="--language"):
        run("hyp.txt --gold uk.m2")
    assert run("hyp.txt --gold uk.m2 --language uk")["counts"] == (2, 0, 0)
    with pytest.warns(GecStudyWarning, match="parses it as English"):
        assert "parser" in run("hyp.txt --gold uk.m2 --metric errant")["not_comparable"]


def test_a_language_in_latin_letters_is_noticed_too(run):
    write("de.txt", ["Morgen fahren wir mit dem Zug in die Berge ."] * 3)
    with pytest.raises(GecStudyError, match="does not look like English"):
        run("de.txt --source de.txt --ref de.txt")


def test_maxmatch_gives_recall_by_the_golds_types_and_no_precision(run):
    write("hyp.txt", [UKRAINIAN_RIGHT[0], "Вони читає нову книгу ."])
    found = run("hyp.txt --gold uk.m2 --language uk")
    unknown = dict.fromkeys(["fp", "precision", "f"])
    assert found["counts"] == (1, 1, 1)
    assert found["by_type"] == {
        "Conjunction": {"tp": 1, "fn": 0, "recall": 1, **unknown},
        "G/Number": {"tp": 0, "fn": 1, "recall": 0, **unknown},
    }


@pytest.mark.parametrize("metric", ["errant", "m2"])
def test_an_m2_output_in_any_language_has_precision_by_type(run, metric):
    wrong = [(1, 2, "G/Number", "читав")]
    write_m2("hyp.m2", UKRAINIAN, [[*UKRAINIAN_EDITS[0], (4, 5, "Punctuation", "!")], wrong])
    line = f"hyp.m2 --gold uk.m2 --language uk --metric {metric}"
    found = run(line)
    assert found["counts"] == (1, 2, 1) and found["by_type"]["G/Number"]["precision"] == 0
    no_gold = found["by_type"]["Punctuation"]
    assert (no_gold["fp"], no_gold["recall"], no_gold["f"]) == (1, None, None)
    # Under other names than the gold's, every gold type would seem to have no wrong edit.
    write_m2("hyp.m2", UKRAINIAN, [[(3, 3, "M:CONJ", "і")], [(1, 2, "R:VERB", "читав")]])
    assert {each["precision"] for each in run(line)["by_type"].values()} == {None}


@pytest.mark.parametrize(("metric", "right"), [("errant", 2), ("m2", 1)])
def test_a_deleted_whitespace_token_counts_as_in_errant(run, metric, right):
    edits = [(1, 2, "U:SPACE", ""), (3, 4, "R:VERB:SVA", "barks")]
    write_m2("gold.m2", ["The   dog bark at night ."], [edits])
    write("hyp.txt", ["The dog barks at night ."])
    assert run(f"hyp.txt --gold gold.m2 --metric {metric}")["counts"] == (right, 0, 0)


def test_a_line_that_loops_past_the_limit_is_cut_and_scored(run):
    write("hyp.txt", [*RIGHT[:2], RIGHT[2] + " over and over" * 800])
    with pytest.warns(GecStudyWarning) as caught:
        found = run("hyp.txt --gold gold.m2 --metric m2")
    assert "line 3, has 2,408 tokens" in str(caught[0].message)
    assert (found["counts"], list(found["not_comparable"])) == ((3, 1, 0), ["cut", "loops"])


@pytest.mark.parametrize(
    ("case", "line", "counts"),
    [
        ("decorated-hypothesis", "clean.txt --gold gold.m2 --metric m2", (3, 0, 0)),
        ("tokenize-on-raw-gold", "hyp.txt --source src.txt --ref ref.txt --tokenize", (4, 0, 0)),
        ("untokenised-reference", "hyp.tok --source src.tok --ref ref.raw --tokenize", (4, 0, 0)),
        ("other-language-english-errant", "uk.txt --gold uk.m2 --language uk", (8, 0, 0)),
        (
            "m2-hypothesis-other-language",
            "hyp.m2 --gold gold.m2 --language de --metric errant",
            (7, 1, 3),
        ),
        ("space-token-m2", "hyp.txt --gold gold.m2", (5, 0, 0)),
    ],
)
def test_the_official_scorers_counts(run, shared, monkeypatch, case, line, counts):
    monkeypatch.chdir(shared / "cases" / case)
    assert run(line)["counts"] == counts


def test_published_outputs_get_no_doubt_but_of_their_tokens(shared, monkeypatch):
    from gec_study.scoring.fit import check_fit
    from gec_study.scoring.inputs import read_system

    monkeypatch.setenv("GEC_STUDY_DATA", str(shared / "data"))
    sets = {"conll14": "conll-2014", "nlpcc2018": "nlpcc2018-test-words"}
    paths = list((shared / "data" / "outputs").glob("*/*.txt"))
    assert len(paths) > 20
    for path in paths:
        gold = Dataset(sets.get(path.parent.name, path.parent.name))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(outside its sentence|is not tokenised like)")
            assert check_fit(read_system(path, gold), gold.load(), path.name) <= {"tokenisation"}
