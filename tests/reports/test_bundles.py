import hashlib
import json
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from gec_study import Dataset, GecStudyError, correct, leaderboard, score
from gec_study.bundles import container
from gec_study.bundles.contents import as_edits
from gec_study.bundles.privacy import without_paths
from gec_study.cli.main import app
from gec_study.decoding.edit_confidence import ScoredEdit, applied
from gec_study.home.home import Home
from gec_study.tracking.client import all_runs, connect
from gec_study.tracking.reader import read_study

pytestmark = pytest.mark.filterwarnings("ignore:The bundle has no study file")


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return done.exit_code, done.output


@pytest.fixture(scope="module")
def folder(tmp_path_factory, simulation):
    """A study that is tested on a set of its own, and its bundle. GLEU has few figures to draw."""
    folder = tmp_path_factory.mktemp("bundles")
    sentences = simulation.test.load().sentences[:40]
    (folder / "own.src").write_text("".join(f"{each.source}\n" for each in sentences))
    (folder / "own.ref").write_text("".join(f"{each.references[0]}\n" for each in sentences))
    own = Dataset(folder / "own.src", [folder / "own.ref"])
    (home := Home.at(folder / "home")).open()
    log = simulation.Logger(home, "s", kind="comparison", conditions=["a", "b"], tests=["own"])
    for name, skill in {"a": 0.4, "b": 0.9}.items():
        seeds = {}
        for seed in (1, 2):
            dev, test = (
                simulation.scores(d, skill, seed).hypotheses
                for d in (simulation.dev, simulation.test)
            )
            seeds[seed] = {
                "dev": score(dev, simulation.dev, "plain"),
                "own": score(test[:40], own, "gleu"),
            }
        point = {
            "weights": f"{folder}/my models/{name}.bin",
            "api_key": "sk-made-up-0123456789abcdef",
        }
        log.add(name, "condition", seeds, point=point, baseline="a" * (name == "b"))
    run("bundle", "s", "--home", home.root, "-o", folder / "good.zip")
    return folder


def files_of(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def forged(folder, path, edits, fit_hashes=True):
    files = files_of(folder / "good.zip")
    for pattern, edit in edits.items():
        name = next(name for name in files if re.search(pattern, name))
        before, files[name] = files[name], edit(files[name])
        assert files[name] != before
    if fit_hashes:
        listed = (
            f"{hashlib.sha256(files[n]).hexdigest()}  {n}\n" for n in files if n != "SHA256SUMS"
        )
        files["SHA256SUMS"] = "".join(listed).encode()
    with zipfile.ZipFile(path, "w") as file:
        for name, content in files.items():
            file.writestr(name, content)
    return path


def gold(folder):
    return "--gold", f"{folder}/own.src,{folder}/own.ref"


def test_it_holds_no_gold_path_or_credential(folder):
    files = files_of(folder / "good.zip")
    text = b"".join(content for name, content in files.items() if "hypotheses" not in name).decode(
        "latin-1"
    )
    assert str(folder) not in text and "my models" not in text and "sk-made-up" not in text
    assert not any(line in text for line in (folder / "own.ref").read_text().splitlines())
    assert {"report/appendix.tex", "report/appendix.md", "environment.txt"} <= files.keys()


def test_one_of_edits_alone_verifies_and_quotes_no_source(folder, tmp_path, simulation):
    run("bundle", "s", "--home", folder / "home", "-o", tmp_path / "e.zip", "--edits-only")
    text = b"".join(files_of(tmp_path / "e.zip").values()).decode("latin-1")
    assert not any(source in text for source in simulation.dev.load().sources)
    status, printed = run("verify", tmp_path / "e.zip", *gold(folder))
    assert status == 0 and "Scored 8 outputs again" in printed and "VERIFIED" in printed


def test_a_set_that_is_lacking_is_listed_and_never_passes(folder):
    status, printed = run("verify", folder / "good.zip")
    assert status == 3 and "VERIFIED" not in printed and "Differs" not in printed
    assert "b, seed 2, on own, because it was scored on own.src" in printed


def test_each_forged_figure_is_named_although_the_hashes_fit(folder, tmp_path):
    def raised(content):
        study = json.loads(content)
        study["systems"][1]["results"]["own"][0]["value"] = 0.9999
        return json.dumps(study).encode()

    edits = {
        r"outputs/a-seed-1.*/dev/hypotheses": lambda text: b"Wrong " + text,
        "study.json": raised,
        "report/main.csv": lambda text: re.sub(rb"\d+\.\d+\n$", b"12.5\n", text),
        "report/differences.tex": lambda text: re.sub(rb"\+\d+\.\d\d", b"+77.77", text),
        "report/verdict.txt": lambda text: re.sub(rb"95%", b"99%", text),
        "report/report.html": lambda text: text.replace(b"<td>a", b"<td>c").replace(
            b"95% interval +", b"95% interval +1"
        ),
        r"report/.*\.png": lambda picture: picture + b"\0",
    }
    status, printed = run("verify", forged(folder, tmp_path / "bad.zip", edits), *gold(folder))
    assert status == 1 and "SHA256SUMS" not in printed
    for expected in (
        "a, seed 1, on dev: the counts of all types are stated as",
        "b, seed 1, on own: GLEU is stated as 99.99, and is",
        r"report/main.csv, row 3 \(b\), .*GLEU std: stated as '12.5'",
        r"report/differences.tex, line \d+: stated as '\+77.77'",
        "report/verdict.txt, line 1: stated as '99%'",
        "report/report.html, line",
        "png shows another picture",
    ):
        assert re.search(expected, printed), expected


def test_one_that_was_unpacked_and_zipped_again_on_a_mac_has_the_same_files(folder, tmp_path):
    files = files_of(folder / "good.zip")
    with zipfile.ZipFile(tmp_path / "again.zip", "w") as file:
        file.mkdir("good")
        for name, content in (files | {"report/.DS_Store": b"0"}).items():
            file.writestr(f"good/{name}", content)
            file.writestr(f"__MACOSX/good/._{name}", b"0")
    with container.opened(tmp_path / "again.zip") as bundle:
        assert {name: bundle.read(name) for name in bundle.names} == files
        assert not list(bundle.hash_faults())
    with pytest.raises(GecStudyError, match="zip it again"):
        run("verify", tmp_path)


def test_an_edited_file_of_code_fails_by_its_hash(folder, tmp_path):
    path = forged(
        folder, tmp_path / "bad.zip", {"README": lambda text: text + b"."}, fit_hashes=False
    )
    with container.opened(path) as bundle:
        assert list(bundle.hash_faults()) == ["README.txt does not have its hash in SHA256SUMS"]


@pytest.mark.parametrize("name", ["../a", "/a", "a/../../b", "..\\a", "C:a", "a//b", "a/C:b"])
def test_a_path_that_leaves_the_folder_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as file:
        file.writestr(name, "")
    with pytest.raises(GecStudyError, match="leaves its folder"):
        run("verify", tmp_path / "a.zip")


def test_sizes_past_the_limit_and_damage_are_refused(folder, tmp_path, monkeypatch):
    edits = {
        "damaged at 0.results": lambda text: text.replace(b'"value": ', b'"value": [], "was": '),
        "it has scores under": lambda text: text.replace(b'"folder": "dev"', b'"folder": "../dev"'),
        "A later release": lambda text: text.replace(b'"format": 1', b'"format": 2'),
    }
    for message, edit in edits.items():
        with pytest.raises(GecStudyError, match=message):
            run("verify", forged(folder, tmp_path / "bad.zip", {"study.json": edit}))
    (tmp_path / "cut.zip").write_bytes((folder / "good.zip").read_bytes()[:5000])
    with pytest.raises(GecStudyError, match="no whole zip file"):
        run("verify", tmp_path / "cut.zip")
    monkeypatch.setattr(container, "MOST_BYTES", 1000)
    with pytest.raises(GecStudyError, match="unpacks to more than"):
        run("verify", folder / "good.zip")


def test_an_import_is_marked_as_theirs_and_twice_changes_nothing(folder, tmp_path):
    def state():
        client = connect(Home.at(tmp_path))
        runs = (
            run
            for each in client.search_experiments()
            for run in all_runs(client, each.experiment_id)
        )
        return {run.info.run_id: run.to_dictionary() for run in runs}

    options = "--home", tmp_path, "--source", folder / "own.src", "--ref", folder / "own.ref"
    assert (
        "s (from the other lab)"
        in run("import", folder / "good.zip", "--name", "the other lab", *options)[1]
    )
    before = state()
    assert "holds it already" in run("import", folder / "good.zip", *options)[1]
    assert state() == before
    theirs, ours = leaderboard("own.src", folder / "home"), leaderboard("own.src", tmp_path)
    assert ours.imported.all() and ours[["run", "gleu", "low", "p"]].equals(
        theirs[["run", "gleu", "low", "p"]]
    )
    assert read_study("s (from the other lab)", Home.at(tmp_path)).owner == "the other lab"
    with pytest.raises(GecStudyError, match="was imported"):
        correct("s (from the other lab)", "A text.", home=tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/a/b.txt", ".../b.txt"),
        ('open("/data/my corpus/x.m2")', 'open(".../x.m2")'),
        ("--dir=~/runs/7 and file:///srv/y/z", "--dir=.../7 and .../z"),
        ("PATH=/opt/a/bin:/opt/b/bin", "PATH=.../bin:.../bin"),
        (
            "https://a.org/b/c dev/f05/DET a / b #!/usr/bin/env",
            "https://a.org/b/c dev/f05/DET a / b #!/usr/bin/env",
        ),
    ],
)
def test_only_local_paths_are_cut(text, expected):
    assert without_paths(text) == expected


@given(*[st.lists(st.sampled_from(["a", "b", "c", ",", "的"]), max_size=8).map(" ".join)] * 2)
def test_edits_give_the_output_back(source, output):
    edits = json.loads(as_edits([source], [output]))
    assert applied(source, [ScoredEdit(*edit) for edit in edits]) == output
