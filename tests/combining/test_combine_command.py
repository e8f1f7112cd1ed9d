from pathlib import Path

import pytest

from gec_study import score
from gec_study.cli.main import main
from gec_study.corpora.lines import write_lines

FILES = {
    "source.txt": "He go to school .\nShe have cat .\n",
    "a.txt": "He goes to school .\nShe has cat .\n",
    "b.txt": "He goes to the school .\nShe have a cat .\n",
    "c.txt": "\ufeffHe go to school .\r\nShe has  cat .\r\n\r\n",
    "short.txt": "He goes to school .\n",
    "b.m2": "S He go to school .\nA 1 2|||R|||went|||REQUIRED|||-NONE-|||0\n\nS She have cat .\n",
    "other.m2": "S It go .\n\nS She have cat .\n",
}


@pytest.fixture
def combine(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_bytes(text.encode())

    def combine(arguments):
        monkeypatch.setattr("sys.argv", ["gec-study", "combine", *arguments.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return combine


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("a.txt b.txt c.txt", FILES["a.txt"]),
        ("a.txt b.txt c.txt --at-least 3", FILES["source.txt"]),
        ("a.txt b.txt c.txt --weight 1 --weight 3 --weight 1", FILES["b.txt"]),
        ("b.m2", "He went to school .\nShe have cat .\n"),
    ],
)
def test_a_vote_prints_sentences_and_nothing_else(combine, arguments, expected):
    assert combine(f"{arguments} --source source.txt") == (0, expected, "")


def test_chinese_is_combined_by_character(combine):
    texts = {"s": "我很喜换学习中文。", "x": "我很喜欢学习中文。", "y": "我喜欢学习中文。"}
    for name, text in texts.items():
        write_lines(f"{name}.txt", [text])
    assert combine("x.txt y.txt --source s.txt --tokenize")[1] == " ".join(texts["x"]) + "\n"


def test_another_language_must_be_named(combine):
    write_lines("s.txt", ["Я іду до школа ."])
    write_lines("x.txt", ["Я іду до школи ."])
    assert "Give its --language" in combine("x.txt --source s.txt")[2]
    assert combine("x.txt --source s.txt --language uk") == (0, "Я іду до школи .\n", "")


def test_ordinary_text_is_tokenised_on_request(combine):
    write_lines("s.txt", ["Well, I like cat."])
    write_lines("x.txt", ["Well, I like cats."])
    write_lines("y.txt", ["Well, I like cats!"])
    assert combine("x.txt y.txt --source s.txt --tokenize")[1] == "Well , I like cats .\n"


def test_the_learnt_form(combine, specialists):
    for data, outputs in specialists.items():
        for name, lines in outputs.items():
            write_lines(f"{data.role}/{name}.txt", lines)
    _, test = specialists
    write_lines("test.src", test.load().sources)
    code, out, err = combine(
        "test/inserts.txt test/replaces.txt --source test.src --dev practice-dev --metric plain "
        "--dev-output dev/inserts.txt --dev-output dev/replaces.txt --annotator plain"
    )
    assert code == 0
    assert score(out.splitlines(), test).value > 0.95
    assert "The threshold is" in err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("a.txt short.txt", "short.txt has 1 lines but source.txt has 2"),
        ("a.txt none.txt", "none.txt does not exist"),
        ("a.txt other.m2", "other.m2 is M2 over other sentences"),
        ("a.txt b.txt --at-least 3", "--at-least is 3"),
        ("a.txt b.txt --weight 1", "each of the 2 systems"),
        ("a.txt --dev-output a.txt", "--dev-output needs --dev"),
        ("a.txt --dev b.m2 --dev-output a.txt --at-least 1", "--at-least is for a vote"),
        ("a.txt b.txt --dev b.m2 --dev-output a.txt", "systems is 2, but that of dev outputs is 1"),
        ("a.txt b.txt --dev b.m2 --dev-output b.txt --dev-output a.txt", "another order"),
        ("a.txt --dev b.m2 --dev-output short.txt", "short.txt has 1 lines but b.m2 has 2"),
        ("a.txt --dev b.m2 --dev-output a.txt --threshold 50", "from 0 to 1"),
        ("a.txt --dev practice-test --dev-output a.txt", "is a test set"),
        ("a.txt --dev source.txt --dev-output a.txt", "has no references"),
        ("a.txt --annotator errant --language de", "Use the plain annotator"),
    ],
)
def test_a_mistake_gives_one_message_and_no_output(combine, arguments, said):
    code, out, err = combine(f"{arguments} --source source.txt")
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert said in err
