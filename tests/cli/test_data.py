import hashlib
import io
import json
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from gec_study.cli.commands.data import app
from gec_study.corpora.dataset import Dataset
from gec_study.corpora.named.catalogue import NAMED_SETS
from gec_study.errors import GecStudyError, GecStudyWarning

M2 = b"S He go .\nA 1 2|||R:VERB:SVA|||goes|||REQUIRED|||-NONE-|||0\n\nS It is fine .\n"
GOLD = "conll14st-test-data/noalt/official-2014.combined.m2"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def tar(files):
    """Bytes make a file, and a string a link to that path."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = tarfile.SYMTYPE, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("GEC_STUDY_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture(autouse=True)
def publish(tmp_path, monkeypatch):
    """Points every release at a loopback server, and gives a way to put a file on it."""
    site = tmp_path / "site"
    site.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def put(content, sha256=None):
        if content:
            (site / "file").write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/file"
        for name, entry in NAMED_SETS.items():
            if entry.release and entry.release.download:
                download = replace(entry.release.download, url=url, sha256=sha256)
                release = replace(entry.release, download=download)
                monkeypatch.setitem(NAMED_SETS, name, replace(entry, release=release))

    put(None)
    yield put
    server.shutdown()
    server.server_close()


def listed(name):
    return next(line for line in run("list").splitlines() if line.startswith(name + " "))


def test_get_shows_terms_then_installs(publish, data):
    archive = tar({GOLD: M2, "conll14st-test-data/LICENCE": b"terms"})
    publish(archive, hashlib.sha256(archive).hexdigest())
    assert "missing" in listed("conll-2014")
    output = run("get", "conll-2014")
    assert output.index("Terms:") < output.index("as expected")
    assert "present" in listed("conll-2014")
    assert Dataset("conll-2014").load().sources == ["He go .", "It is fine ."]
    assert [path.name for path in data.iterdir()] == ["conll14st-test-data"]
    assert (data / "conll14st-test-data/LICENCE").exists()
    assert "already here" in run("get", "conll-2014")


NLPCC = {"Data/training/train.txt": "1\t0\t好。\n", "Data/test/gold/gold.01": "S 很好 。\n"}


def test_nlpcc_is_found_where_its_archive_unpacks(data):
    zipfile.ZipFile(io.BytesIO(zipped(NLPCC))).extractall(data / "nlpcc2018")
    sources = [Dataset(f"nlpcc2018-{n}").load().sources for n in ("train", "test-words")]
    assert sources == [["好 。"], ["很好 。"]]
    (data / "nlpcc2018/data.train").write_text("1\t0\t对。\n", encoding="utf-8")
    assert Dataset("nlpcc2018-train").load().sources == ["对 。"]


def test_two_releases_share_a_folder(publish):
    publish("S 好 。\n".encode())
    run("get", "nlpcc2018-test")
    publish(zipped(NLPCC))
    run("get", "nlpcc2018-train")
    sources = [Dataset(f"nlpcc2018-{n}").load().sources for n in ("test", "train", "test-words")]
    assert sources == [["好 。"], ["好 。"], ["很好 。"]]


BAD_DOWNLOADS = {
    "absent": (None, None, "Could not download .*404"),
    "hash": (tar({GOLD: M2}), "0" * 64, "its SHA-256 is"),
    "cut": (tar({GOLD: M2})[:-40], None, "is damaged"),
    "checksum": (tar({GOLD: M2})[:-8] + bytes(8), None, "is damaged"),
    "page": (b"<html>Please log in</html>", None, "not a tar or zip"),
    "other": (tar({"notes.txt": b"x"}), None, "holds no noalt/"),
    "parent": (tar({GOLD: M2, "../../escaped": b"x"}), None, "not safe to unpack"),
    "link": (tar({GOLD: M2, "link": "../../.."}), None, "not safe to unpack"),
    "zip parent": (zipped({GOLD: M2, "../escaped": b"x"}), None, "not safe to unpack"),
}


@pytest.mark.parametrize("case", BAD_DOWNLOADS)
def test_a_bad_download_leaves_nothing(publish, data, case):
    content, sha256, message = BAD_DOWNLOADS[case]
    publish(content, sha256)
    with pytest.raises(GecStudyError, match=message):
        run("get", "conll-2014")
    assert list(data.iterdir()) == []


def test_a_set_on_request_says_where_to_ask_and_takes_the_archive(tmp_path):
    with pytest.raises(GecStudyError, match=r"nucle/nucle.train.gold.bea19.m2.*apply through"):
        run("get", "nucle")
    (tmp_path / "sent.tar.gz").write_bytes(tar({"release/bea2019/nucle.train.gold.bea19.m2": M2}))
    run("get", "nucle", "--from", tmp_path / "sent.tar.gz")
    assert len(Dataset("nucle").load().sentences) == 2


def test_stats_of_m2_with_overlap(tmp_path):
    (tmp_path / "dev.m2").write_bytes(M2)
    train = tmp_path / "train.tsv"
    train.write_text("It are fine .\tIt is fine .\n")
    found = json.loads(run("stats", tmp_path / "dev.m2", "--train", train, "--json"))
    numbers = ("sentences", "changed", "tokens", "shortest", "median", "longest")
    assert [found[name] for name in numbers] == [2, 1, 7, 3, 3.5, 4]
    assert (found["edits_by_type"], found["overlap"]) == ({"R:VERB:SVA": 1}, {str(train): 1})


def test_stats_types_the_edits_of_parallel_text(tmp_path):
    (tmp_path / "src.txt").write_text("I saw cat .\n")
    (tmp_path / "ref.txt").write_text("I saw a cat .\n")
    output = run(
        "stats", tmp_path / "src.txt", "--ref", tmp_path / "ref.txt", "--annotator", "plain"
    )
    assert output.endswith("typed by plain\nM  1 (100.0%)\n")


def test_stats_names_synthetic_data():
    assert run("stats", "practice-dev").startswith("practice-dev (synthetic)")


def test_seed_reports_what_it_dropped(tmp_path):
    (tmp_path / "raw.txt").write_text("It is warm .\nIt is warm .\nSee www.example.org now .\n")
    lines = run("seed", tmp_path / "raw.txt", "-o", tmp_path / "seed.txt").splitlines()
    assert {"read 3", "dropped: url 1", "dropped: duplicate 1", "kept 1"} <= {
        " ".join(line.split()) for line in lines
    }
    assert (tmp_path / "seed.txt").read_text() == "It is warm .\n"


def test_submission_checks_the_lines_against_bea_test(tmp_path, data):
    (data / "wi+locness/test").mkdir(parents=True)
    (data / "wi+locness/test/ABCN.test.bea19.orig").write_text("He go home .\n" * 4477)
    hypotheses, out = tmp_path / "hyp.txt", tmp_path / "out.zip"
    hypotheses.write_text("Quite another text .\n" * 4477)
    with pytest.raises(GecStudyError, match="does not look like corrections of bea-test"):
        run("submission", hypotheses, "-o", out)
    assert not out.exists()
    hypotheses.write_text("He goes home.\n" * 4477)
    with pytest.warns(GecStudyWarning, match="does not look tokenised"):
        run("submission", hypotheses, "-o", out)
    assert zipfile.is_zipfile(out)


def exported(stem):
    return {p.suffix: p.read_text().splitlines() for p in stem.parent.glob(f"{stem.name}.*")}


def test_export_keeps_a_line_for_each_sentence_or_writes_training_pairs(tmp_path):
    second = b"A 1 2|||R:VERB:TENSE|||went|||REQUIRED|||-NONE-|||1\n\n"
    (gold := tmp_path / "gold.m2").write_bytes(M2.replace(b"0\n\n", b"0\n" + second))
    run("export", gold, "-o", tmp_path / "all")
    assert exported(tmp_path / "all") == {
        ".src": ["He go .", "It is fine ."],
        ".ref0": ["He goes .", "It is fine ."],
        ".ref1": ["He went .", "It is fine ."],
    }
    assert "Wrote 3 lines" in run("export", gold, "--pairs", "-o", tmp_path / "train.v1")
    run("export", gold, "--pairs", "--changed-only", "-o", tmp_path / "train.v1")
    pairs = {".src": ["He go .", "He go ."], ".tgt": ["He goes .", "He went ."]}
    assert exported(tmp_path / "train.v1") == pairs


def test_a_failed_export_changes_no_file(tmp_path):
    run("export", "practice-dev", "--pairs", "-o", tmp_path / "dev")
    before = exported(tmp_path / "dev")
    (bad := tmp_path / "bad.tsv").write_text("source\treference\nHe go .\tHe goes .\nWe is .\n")
    for arguments, message in [
        ([bad], "line 3"),
        ([tmp_path / "dev.src", "--ref", tmp_path / "dev.tgt"], "one of the inputs"),
    ]:
        with pytest.raises(GecStudyError, match=message):
            run("export", *arguments, "--pairs", "-o", tmp_path / "dev")
    assert exported(tmp_path / "dev") == before and not list(tmp_path.glob(".*"))


def test_stats_recognises_chinese(tmp_path):
    (rows := tmp_path / "gold.txt").write_text(
        "1\t她养了一个猫。\t她养了一只猫。\n", encoding="utf-8"
    )
    found = json.loads(run("stats", rows, "--train", rows, "--json"))
    assert (found["unit"], found["tokens"], found["overlap"]) == ("char", 7, {str(rows): 1})
