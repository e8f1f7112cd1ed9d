"""One project in its own repository, run as a user would, with made-up credentials."""

import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
from mlflow import MlflowClient
from typer.testing import CliRunner

from gec_study.cli.main import app
from gec_study.home.home import Home
from gec_study.tracking.source_version import SourceVersion

KEYS = {
    "constant": "made-up-constant-1a2b3c4d5e",
    "setting": "made-up-setting-6f7a8b9c0d",
    "argument": "made-up-argument-1e2f3a4b5c",
    "password": "made-up-password-6d7e8f9a0b",
    "secret": "madeupsecretwithlettersonly",
    "remote": "made-up-remote-1c2d3e4f5a",
}
STUDY = f"""
from gec_study import Choice, Score, Study, main
KEY = os.environ["SERVICE_KEY"]
ADDRESS = "https://lab:{KEYS["password"]}@server.invalid/v1"
def ask(sentences, mode, api_key, access):
    open("ran", "a").close()
    assert [len(each) for each in (KEY, api_key, access, ADDRESS)] == [27, 26, 27, 57]
    if mode == "broken":
        raise ConnectionError(f"{{ADDRESS}} refused {{KEY}}, {{api_key}} and {{access}}")
    return [each.replace("go", open("word.txt").read()) for each in sentences]
def trial(mode):
    system = Function(ask, mode=mode, api_key="{KEYS["setting"]}", access=Secret("ACCESS"))
    if mode.endswith("program"):
        script = "cat" if mode == "program" else 'echo "bad $1" >&2; exit 1'
        system = Command(["sh", "-c", script, "--token", "{KEYS["argument"]}"])
    return Score(Decode(system, Dataset(HERE / "dev.tsv", metric="plain")))
space = {{"mode": Choice(["good", "broken", "program", "broken program"])}}
main(lambda preset: Study("keys", trial, space=space, sampler="grid"))
"""


def run(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    return done.returncode, done.stdout + done.stderr


def holders(home, keys):
    files = (path for path in home.rglob("*") if path.is_file())
    return [(path, key) for path in files for key in keys if key.encode() in path.read_bytes()]


def check_explain_compare_and_bundle(project, home, bundle):
    """It leaves word.txt changed."""

    def command(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--home", str(home)])
        assert done.exit_code == 0, done
        return done.output

    said = command("explain", "keys-practice/trial 0")
    assert "└─ decode dev.tsv with ask" in said and "read file {project}/word.txt" in said
    assert (
        f"git checkout {project.git('rev-parse', '@')} && python study.py --preset practice" in said
    )
    assert "Nothing that it read has changed" in said, said
    found = command("compare", "keys-practice/trial 0", "keys-practice/trial 2", "--json")
    (differences,) = json.loads(found)["differences"].values()
    assert (differences[0]["kind"], differences[0]["name"]) == ("settings", "model")

    command("bundle", "keys-practice", "-o", bundle)
    with zipfile.ZipFile(bundle) as file:
        text = b"".join(map(file.read, file.namelist())).decode("latin-1")
        assert b"def ask(" in file.read("code/study.py")
    assert not [each for each in (*KEYS.values(), str(project.folder), str(home)) if each in text]

    project.edit({"word.txt": "went"})
    assert "the file word.txt has changed" in command("explain", "keys-practice/trial 0")


@pytest.mark.slow
def test_a_study_of_the_users_own_code(project, tmp_path):
    variables = {"$SERVICE_KEY": KEYS["constant"], "$ACCESS": KEYS["secret"]}
    project.write(STUDY, {"word.txt": "goes", "README.md": "Mine.\n", **variables})
    project.commit()
    project.git("remote", "add", "origin", f"https://{KEYS['remote']}@git.invalid/lab/idea.git")
    project.edit({"README.md": f"Mine.\nexport SERVICE_KEY={KEYS['constant']}\n"})
    home = tmp_path / "home"
    study = "study.py", "--home", home, "--device", "cpu"

    status, said = run(*study)
    assert status == 0 and "2 trials of keys-practice failed" in said, said
    assert "refused ***, *** and ***" in said
    assert holders(home, KEYS.values()) == [] and not any(key in said for key in KEYS.values())

    client = MlflowClient(Home.at(home).tracking_uri)
    runs = client.search_runs([client.get_experiment_by_name("keys-practice").experiment_id])
    assert len(runs) == 5
    for each in runs:
        source = {n.removeprefix("mlflow.source."): t for n, t in each.data.tags.items()}
        assert source["git.commit"] == project.git("rev-parse", "HEAD")
        assert (source["git.branch"], source["name"]) == ("idea", "study.py")
        assert source["git.repoURL"] == "https://git.invalid/lab/idea.git"
        (diff,) = home.glob(f"artifacts/*/{each.info.run_id}/*/source/uncommitted.diff")
        assert "+export SERVICE_KEY=***" in diff.read_text()

    correct = "-m", "gec_study", "correct", "keys-practice", "--home", home, "--device", "cpu"
    project.edit({"ran": None})
    status, said = run(*correct, input="He go.")
    assert status == 1 and "--trust-code" in said and f"{home}/artifacts" in said
    assert not (project.folder / "ran").exists()
    status, said = run(*correct, "--trust-code", input="He go.")
    assert status == 1 and "Set URL_PASSWORD" in said
    project.edit({"$URL_PASSWORD": KEYS["password"], "$API_KEY": KEYS["setting"]})
    status, said = run(*correct, "--trust-code", input="He go.")
    assert status == 0 and "He goes." in said and "warning" not in said, said

    project.edit({"$SERVICE_KEY": KEYS["constant"][::-1], "ran": None})
    assert run(*study)[0] == 0 and not (project.folder / "ran").exists()
    check_explain_compare_and_bundle(project, home, tmp_path / "keys.zip")
    for options in ([], ["--plan"]):
        status, said = run(*study, *options)
        assert status == 1 and "the file word.txt: has changed" in said, said
    status, said = run(*study, "--plan", "--name", "again")
    assert "to build decode dev.tsv with ask (changed: the file word.txt)" in said, said


def test_clean_removes_the_credentials_of_an_older_home(tmp_path):
    home, (one, two, three) = Home.at(tmp_path), list(KEYS.values())[:3]
    home.open()
    settings = {"argv": ["tag", "--token", one], "settings": {"api_key": two}}
    pairs = {"call": [{"library": "builtins", "name": "dict"}, [["api_key", two]]]}
    files = {
        "studies/idea/journal.jsonl": json.dumps({"entry": "trial 0", "settings": settings}),
        "artifacts/1/system/object.json": json.dumps({"modules": {}, "object": pairs}),
        "artifacts/1/system/study.py": f"KEY = 'https://lab:{three}@server.invalid'\n",
        "artifacts/1/report.html": f"<td>{one} {two} {three}</td>",
        "artifacts/1/hypotheses.txt": "My password : hunter22 is secret .\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    client = MlflowClient(home.tracking_uri)
    run_id = client.create_run(client.create_experiment("idea")).info.run_id
    client.log_param(run_id, "system.argv.2", one)
    client.set_tag(run_id, "gec.failure", f"{three} was refused")
    assert len(holders(tmp_path, (one, two, three))) == 9

    clean = "-m", "gec_study", "clean", "--home", tmp_path
    status, said = run(*clean, input="n\n")
    assert "a credential in mlflow.db" in said and len(holders(tmp_path, (one,))) == 3, said
    status, said = run(*clean, "--yes")
    assert status == 0 and "Rotate" in said and holders(tmp_path, (one, two, three)) == []
    assert "${secret:API_KEY}" in (tmp_path / "artifacts/1/system/object.json").read_text()
    assert "hunter22" in (tmp_path / "artifacts/1/hypotheses.txt").read_text()
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database:
        assert database.execute("SELECT value FROM params").fetchall() == [("***",)]


def test_the_version_of_a_copied_study_file_travels_as_one_word(project):
    project.edit({"README.md": "Mine.\n"})
    project.commit()
    project.write("def word(): return 'old'")
    status, word = run("-m", "gec_study", "source-version", "study.py")
    version = SourceVersion.decoded(word.strip())
    assert status == 0 and version.tags["mlflow.source.git.commit"] == project.git("rev-parse", "@")
    assert "+def word()" in version.files["uncommitted.diff"]
