import subprocess
import sys

import pytest

from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.scoring.annotation.annotate import annotate
from gec_study.scoring.annotation.cache import Cache


@pytest.fixture(autouse=True)
def file(monkeypatch, tmp_path):
    monkeypatch.setenv("GEC_STUDY_CACHE", str(tmp_path))
    return tmp_path / "annotations.sqlite"


def test_other_versions_do_not_share_entries():
    Cache("one").write({("a", "b"): [1]})
    assert Cache("one").read([("a", "b"), ("a", "c")]) == {("a", "b"): [1]}
    assert Cache("two").read([("a", "b")]) == {}


def test_the_oldest_entries_go_at_the_limit(monkeypatch, file):
    monkeypatch.setenv("GEC_STUDY_CACHE_MB", "1")
    for batch in range(30):
        Cache("").write({(batch, n): "x" * 1000 for n in range(100)})
        assert file.stat().st_size <= 2**20
    assert list(Cache("").read([(0, 0), (29, 99)])) == [(29, 99)]


def test_a_bad_limit_is_named(monkeypatch):
    monkeypatch.setenv("GEC_STUDY_CACHE_MB", "1GB")
    with pytest.raises(GecStudyError, match="GEC_STUDY_CACHE_MB"):
        Cache("")


def test_processes_that_write_at_once_lose_nothing():
    script = (
        "import sys; from gec_study.scoring.annotation.cache import Cache\n"
        "for n in range(40): Cache('').write({(sys.argv[1], n): n, 'shared': 0})"
    )
    writers = [subprocess.Popen([sys.executable, "-Werror", "-c", script, who]) for who in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    wanted = {(who, n): n for who in "abcd" for n in range(40)}
    assert Cache("").read(wanted) == wanted


def test_a_damaged_cache_costs_a_warning_and_no_result(file):
    file.write_bytes(b"not a database" * 100)
    with pytest.warns(GecStudyWarning, match="cannot be used"):
        (edits,) = annotate(["He walk home ."], ["He walks home ."])
    assert [edit.correction for edit in edits] == ["walks"]


def test_a_pair_seen_before_needs_no_spacy():
    (edits,) = annotate(["He walk home ."], ["He walks home ."])
    script = (
        "import sys; sys.modules['spacy'] = None\n"
        "from gec_study.scoring.annotation.annotate import annotate\n"
        "print(annotate(['He walk home .'], ['He walks home .'])[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{edits}\n"
