"""Systems that need no training, and searches over decoding, on the real Ray and MLflow."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gec_study import (
    Choice,
    Command,
    Comparison,
    Dataset,
    Decode,
    Function,
    GecStudyError,
    Outputs,
    Score,
    Study,
    Vote,
    correct,
    results_frame,
)
from gec_study.cli.main import app
from gec_study.cli.plan import show_plan
from gec_study.corpora.lines import write_lines
from gec_study.home.home import Home
from gec_study.reports.contents import make_sections
from gec_study.tracking.reader import read_study

DEV = Dataset("practice-dev", metric="plain").sample(40)
TEST = Dataset("practice-test", metric="plain").sample(40)
HOSTILE = "; $(x) > y"
APPEND = """
import sys
if sys.argv[1] == "fail": sys.exit("no such mode")
for line in sys.stdin: print(line.strip().replace(" a a", " an a"), sys.argv[1])
"""


def articles(sentences, vowels):
    for vowel in vowels:
        sentences = [each.replace(f" a {vowel}", f" an {vowel}") for each in sentences]
    return sentences


def published(folder, data, right):
    sentences = data.load().sentences
    lines = (s.references[0] if n < right else s.source for n, s in enumerate(sentences))
    write_lines(path := folder / f"{data.name}-{right}.txt", lines)
    return path


def exhibits(name, home):
    sections = make_sections(read_study(name, home))
    assert not [gap for section in sections for gap in section.gaps]
    # A table comes before the plot that shares its name.
    return {each.name: each for section in sections for each in reversed(section.exhibits)}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Home.at(tmp_path_factory.mktemp("home"))


def test_a_search_passes_each_value_to_a_program_as_text(run, home, tmp_path):
    def trial(word):
        return Score(Decode(Command([sys.executable, "-c", APPEND, word], cwd=tmp_path), DEV))

    space = {"word": Choice([HOSTILE, "fail"])}
    done = run(Study("program", trial, space=space, sampler="grid", tests=[TEST]), home)
    assert set(done.runs) == {"study", "trial 0", "trial 1"}
    failure = done.runs["trial 1"].data.tags["gec.failure"]
    assert "status 1" in failure and failure.endswith("no such mode")
    assert done.runs["trial 0"].data.params["system.argv.3"] == HOSTILE
    assert (
        correct("program", "He go", home=home.root, tokenized=True, trust_code=True).text
        == f"He go {HOSTILE}"
    )
    assert list(tmp_path.iterdir()) == []


def test_a_comparison_of_systems_is_tested_costed_and_can_correct(run, home, tmp_path):
    def outputs(right, size, sets=(DEV, TEST)):
        return Outputs({data: published(tmp_path, data, right) for data in sets}, parameters=size)

    rules = Function(articles, vowels="aeio")
    systems = {
        "rules": rules,
        "small": outputs(20, 6e7),
        "large": outputs(35, 11e9),
        "vote": Vote({"a (1)": rules, "b": rules.but(vowels="a")}, 2, annotator="plain"),
    }
    conditions = {n: lambda seed, s=s: Score(Decode(s, DEV)) for n, s in systems.items()}
    study = Comparison("systems", conditions, tests=[TEST], seeds=2)
    done = run(study, home)
    assert set(done.runs) == {"study", *systems}
    assert done.runs["vote"].data.metrics["cost/sentences_per_second"] > 0
    assert "cost/sentences_per_second" not in done.runs["large"].data.metrics

    imported = ["import", str(published(tmp_path, Dataset("practice-test"), 9)), "--name", "far"]
    options = ["--gold", "practice-test", "--metric", "plain", "--parameters", "3e8"]
    app([*imported, *options, "--home", str(home.root)], standalone_mode=False)
    assert read_study("imported", home).named("far").cost == {"parameters": 3e8}
    (plot,) = exhibits("systems", home)["cost-parameters"].figure.axes
    assert [line.get_xdata()[0] for line in plot.lines] == [60, 11_000]

    text = "I ate a apple and a egg."
    assert (
        str(correct("systems/rules", text, home=home.root, trust_code=True))
        == "I ate an apple and an egg."
    )
    assert (
        str(correct("systems/vote", text, home=home.root, trust_code=True))
        == "I ate an apple and a egg."
    )
    with pytest.raises(GecStudyError, match="published outputs, and none of them is for"):
        correct("systems/large", text, home=home.root)

    lacking = outputs(20, None, [DEV])
    with pytest.raises(GecStudyError, match="has no output for practice-test"):
        show_plan(study.but(conditions={"a": lambda: Score(Decode(lacking, DEV))}, name="n"), home)


@pytest.mark.slow
@pytest.mark.long
def test_a_threshold_search_decodes_once_and_its_runs_correct_as_scored(run, tmp_path):
    from gec_study import presets

    setup, home = presets.cao("practice"), Home.at(tmp_path)
    model = setup.corrector(1).but(
        model=setup.model.but(layers=1), recipe=setup.recipe.but(epochs=2)
    )

    def trial(least):
        return Score(Decode(model, DEV, 1, threshold=least))

    space = {"least": Choice([0.5, 0.9, 0.99])}
    done = run(Study("tuned", trial, space=space, sampler="grid"), home)
    built = [folder.name.partition("-")[0] for folder in home.store.root.iterdir()]
    assert [built.count(kind) for kind in ("train", "scoreedits", "decode")] == [1, 1, 4]
    assert len(list(home.root.glob("artifacts/**/checkpoint/model.safetensors"))) == 1
    assert done.runs["trial 1"].data.metrics["cost/training_seconds"] > 0
    line = exhibits("tuned", home)["threshold"].figure.axes[0].lines[0]
    recalls = [100 * done.runs[f"trial {n}"].data.metrics["dev/recall"] for n in range(3)]
    assert list(line.get_xdata()) == pytest.approx(recalls)

    scored = (home.store.path(trial(0.99).output) / "hypotheses.txt").read_text()
    assert scored != (home.store.path(trial(0).output) / "hypotheses.txt").read_text()
    text = "".join(f"{source}\n" for source in DEV.load().sources)
    for _ in ("from the step store", "from MLflow"):
        assert correct("tuned/trial 2", text, home=home.root, tokenized=True).text == scored
        shutil.rmtree(home.store.path(model), ignore_errors=True)


@pytest.mark.slow
@pytest.mark.long
def test_the_tagger_example_runs_and_its_winner_corrects(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "tagger_thresholds.py"
    home = ["--home", tmp_path]
    argv = [sys.executable, example, "--trials", "3", "--device", "cpu", *home]
    subprocess.run(argv, check=True, cwd=tmp_path)
    assert "threshold" in exhibits("tagger-thresholds-practice", Home.at(tmp_path))
    sources = "\n".join(DEV.load().sources)
    argv = [sys.executable, "-m", "gec_study", "correct", "tagger-thresholds-practice", "--diff"]
    argv += ["--trust-code", *home]
    done = subprocess.run(argv, input=sources, capture_output=True, text=True, check=True)
    assert "{+" in done.stdout


@pytest.mark.slow
@pytest.mark.long
def test_published_outputs_get_their_official_score_and_tests_by_type(
    run, shared, tmp_path, monkeypatch
):
    monkeypatch.setenv("GEC_STUDY_DATA", str(shared / "data"))
    dev, test, home = Dataset("bea-dev"), Dataset("conll-2014"), Home.at(tmp_path)
    files = shared / "data" / "outputs"
    t5 = Outputs({dev: files / "bea-dev/T5-11B.txt", test: files / "conll14/T5-11B.txt"})
    systems = {"rules": Function(articles, vowels="aeio"), "T5-11B": t5}
    conditions = {n: lambda s=s: Score(Decode(s, dev.sample(20))) for n, s in systems.items()}
    done = run(Comparison("published", conditions, tests=[test]), home)
    assert round(100 * done.runs["T5-11B"].data.metrics["conll-2014/f05"], 2) == 67.48
    assert exhibits("published", home)["per-type-differences"].rows


def test_a_choice_of_any_length_reaches_the_report(run, tmp_path):
    def copy(sentences, prompt):
        return sentences

    def trial(prompt):
        return Score(Decode(Function(copy, prompt=prompt), DEV.sample(3)))

    prompts = ["Keep the writer's words. " * 300 + end for end in "AB"]
    home = Home.at(tmp_path)
    run(Study("long", trial, space={"prompt": Choice(prompts)}, sampler="grid"), home)
    assert set(results_frame("long", tmp_path)["prompt"]) == set(prompts)
    shown = [row["prompt"] for row in exhibits("long", home)["trials"].rows]
    assert len(set(shown)) == 2 and max(map(len, shown)) <= 100
