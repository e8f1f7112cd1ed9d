import gzip

import pytest

from gec_study.corpora.lines import MAX_TOKENS, read_hypotheses, read_lines, write_lines
from gec_study.errors import GecStudyError


@pytest.mark.parametrize(
    "text",
    [
        "a b\nc é\n",
        "\ufeffa b\n\ufeffc é\n",
        "a b\r\nc é\r\n",
        "a b\nc é",
        " a  b \nc\té\n",
        "a\u2028b\nc\u0085é\n",
        "a b\nc é\n\n \n",
    ],
)
def test_ways_of_saving_give_the_same_lines(saved, text):
    assert read_hypotheses(saved("h.txt", text), 2, "gold") == ["a b", "c é"]


def test_an_empty_line_is_a_hypothesis(saved):
    assert read_hypotheses(saved("h.txt", "\na\n\n\n"), 3, "gold") == ["", "a", ""]


@pytest.mark.parametrize(("text", "count"), [("a\n", 1), ("a\n\nb\n", 3)])
def test_unequal_counts_name_both(saved, text, count):
    with pytest.raises(GecStudyError, match=f"h.txt has {count} lines but gold has 2"):
        read_hypotheses(saved("h.txt", text), 2, "gold")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"", "a.txt is empty"),
        ("a.txt", "ok\ncafé\n".encode("latin-1"), "line 2: not UTF-8"),
        ("a.txt", "ok\n".encode("utf-16"), "line 1: not UTF-8"),
        ("a.txt", "ok\n".encode("utf-16-le"), "line 1: holds NUL"),
        ("a.txt", "ok\n\x1b[32mgreen\n", "line 2: .* colour codes"),
        ("a.txt", "one\rtwo\r", "carriage return alone"),
        ("a.txt", "ok\n" + "x " * (MAX_TOKENS + 1), "line 2: 2,001 tokens"),
        ("a.gz", gzip.compress(b"ok\n" * 50, mtime=0)[:-6], "a.gz cannot be read"),
        ("a.gz", b"plain text\n", "a.gz cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_files_name_the_cause(saved, name, content, message):
    with pytest.raises(GecStudyError, match=message):
        read_lines(saved(name, content))


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.txt.bz2"])
def test_written_lines_read_back(tmp_path, name):
    write_lines(tmp_path / "new" / name, ["é", "", "b c"])
    assert read_lines(tmp_path / "new" / name) == ["é", "", "b c"]


def test_a_failed_write_keeps_the_old_file(saved, tmp_path):
    path = saved("a.txt", "old\n")
    with pytest.raises(ZeroDivisionError):
        write_lines(path, (str(1 / number) for number in (1, 0)))
    assert path.read_text() == "old\n"
    assert list(tmp_path.iterdir()) == [path]
