"""`score` and `annotate`, on model-written sentences."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from gec_study.cli.commands.score import annotate, score
from gec_study.errors import GecStudyError

SOURCES = "She like green tea .\nWe waited for bus .\nThe rain stopped .\n"
REFERENCES = "She likes green tea .\nWe waited for the bus .\nThe rain stopped .\n"
OUTPUT = "She likes green tea .\nWe waited for bus .\nThe rain stopped now .\n"
GOLD = """S She like green tea .
A 1 2|||R:VERB:SVA|||likes|||REQUIRED|||-NONE-|||0

S We waited for bus .
A 3 3|||M:DET|||the|||REQUIRED|||-NONE-|||0

S The rain stopped .
A -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0

"""
app = typer.Typer()
app.command()(score)
app.command()(annotate)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"src.txt": SOURCES, "ref.txt": REFERENCES, "hyp.txt": OUTPUT, "gold.m2": GOLD}
    for name, text in texts.items():
        Path(name).write_text(text)


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def counts(arguments):
    result = json.loads(run(f"score {arguments} --json"))
    return result["tp"], result["fp"], result["fn"]


def test_json():
    result = json.loads(run("score hyp.txt --gold gold.m2 --metric errant --by operation --json"))
    six = {"tp": 1, "fp": 1, "fn": 1, "precision": 0.5, "recall": 0.5, "f": 0.5}
    assert result.items() >= {"metric": "errant", **six}.items()
    assert "en_core_web_sm" in result["signature"]
    assert result["by_type"]["R"] == {**dict.fromkeys(six, 1), "fp": 0, "fn": 0}


def test_a_type_without_support_shows_no_score():
    lines = run("score hyp.txt --gold gold.m2 --by main").splitlines()
    assert [line.split() for line in lines[1:5]] == [
        ["ADV", "0", "1", "0", "0.00", "-", "-"],
        ["DET", "0", "0", "1", "-", "0.00", "0.00"],
        ["VERB:SVA", "1", "0", "0", "100.00", "100.00", "100.00"],
        ["Total", "1", "1", "1", "50.00", "50.00", "50.00"],
    ]


def test_gleu_takes_a_source_and_references():
    command = "score ref.txt --metric gleu --source src.txt --ref ref.txt --ref ref.txt"
    assert json.loads(run(f"{command} --json"))["gleu"] == 1
    assert run(command).startswith("GLEU 100.00")


def test_options_reach_the_signature():
    options = "--beta 1 --max-unchanged-words 0 --ignore-whitespace-casing"
    printed = run(f"score hyp.txt --gold gold.m2 --metric m2 {options}")
    assert all(part in printed for part in ("F1", "beta:1.0", "unchanged:0", "casing:ignored"))


def test_annotate_writes_m2_that_score_reads():
    assert run("annotate src.txt ref.txt") == GOLD
    run("annotate src.txt hyp.txt --out edits.out")
    assert counts("edits.out --gold gold.m2") == (1, 1, 1)
    assert counts("edits.out --gold gold.m2 --metric m2") == (1, 1, 1)
    assert "|||M|||now|||REQUIRED|||-NONE-|||1" in run(
        "annotate src.txt ref.txt hyp.txt --annotator plain"
    )


def test_tokenize():
    Path("raw.txt").write_text(REFERENCES.replace(" .", "."))
    assert counts("raw.txt --gold gold.m2 --metric m2 --tokenize") == (2, 0, 0)
    assert run("annotate src.txt raw.txt --tokenize") == GOLD


@pytest.mark.parametrize(("source", "unit"), [("我 门 喝 茶", "char"), ("我门 喝 茶", "word")])
def test_a_chinese_file_is_recognised(source, unit):
    Path("zh.m2").write_text(f"S {source}\n", encoding="utf-8")
    Path("zh.txt").write_text(source.replace("门", "们"), encoding="utf-8")
    assert f"m2|scorer:maxmatch-1,plain-1|unit:{unit}" in run("score zh.txt --gold zh.m2")
    with pytest.raises(GecStudyError, match="ERRANT types English"):
        run("score zh.txt --gold zh.m2 --metric errant")


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: text.replace(" ", "  ").replace("\n", " \n"),
        lambda text: text.replace("\n\n", "\n\n\n") + "\n\n",
        lambda text: text.replace("green ", "green\u2028").replace("rain ", "rain\x85"),
    ],
)
def test_untidy_files_give_the_clean_result(change):
    Path("hyp.txt").write_bytes(change(OUTPUT).encode())
    Path("gold.m2").write_bytes(change(GOLD).encode())
    assert counts("hyp.txt --gold gold.m2 --metric m2") == (1, 1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"One line .\n", r"hyp.txt has 1 .*gold.m2 has 3"),
        (b"", "hyp.txt is empty"),
        (b"a\ncaf\xe9\nc\n", "hyp.txt, line 2: not UTF-8"),
        (b"Snow fell .\nDogs bark .\nIt is late .\n", "hyp.txt belongs to another source"),
    ],
)
def test_a_bad_hypothesis_is_named(content, message):
    Path("hyp.txt").write_bytes(content)
    with pytest.raises(GecStudyError, match=message):
        run("score hyp.txt --gold gold.m2")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score hyp.txt", "either --gold"),
        ("score hyp.txt --gold gold.m2 --ref ref.txt", "either --gold"),
        ("score hyp.txt --gold absent.m2", "absent.m2"),
        ("score hyp.txt --gold empty.csv", "empty.csv is empty"),
        ("score hyp.txt --gold gold.m2 --metric gleu --by main", "no error types"),
        ("annotate src.txt --out out.m2", "no references"),
        ("annotate src.txt ref.txt --annotator m2 --out out.m2", "errant or plain"),
    ],
)
def test_a_bad_command_is_explained(command, message):
    Path("empty.csv").touch()
    with pytest.raises(GecStudyError, match=message):
        run(command)
    assert not Path("out.m2").exists()


@pytest.mark.parametrize("metric", ["m2", "gleu"])
def test_the_real_command_imports_nothing_heavy(metric):
    program = Path(sys.executable).with_name("gec-study")
    arguments = ["score", "hyp.txt", "--gold", "gold.m2", "--metric", metric]
    done = subprocess.run(
        [sys.executable, "-Ximporttime", program, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0 and f"{metric}|scorer" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and imported.isdisjoint({"ray", "mlflow", "torch", "spacy"})
