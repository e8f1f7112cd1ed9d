"""Runs the commands of the index in docs/methods.md, on a practice preset cut down to seconds."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest

from gec_study import CNN, LSTM, Dataset, Recipe, SeedCorpus, Transformer, Vocabulary, presets
from gec_study.cli import running, summary
from gec_study.cli.main import app
from gec_study.corpora.lines import write_lines
from gec_study.study.presets.back_translation import BackTranslator
from tests.reports.acl import compiled

ROOT = Path(__file__).parents[2]
ROW = re.compile(r"^\| ((?:Cao|Koyama), \w+ \d)[^|]*\|[^|]*\| `([^`]+)` \| ([^|]+) \|$", re.M)
INDEX = [
    (name, command, re.findall(r"`([^`]+)`", files))
    for name, command, files in ROW.findall((ROOT / "docs/methods.md").read_text(encoding="utf-8"))
]
MODEL = Transformer(layers=1, width=16, feed_forward=16, heads=2, norm="pre", start="copying")
RECIPE = Recipe(epochs=1, learning_rate=0.02, warmup=2, batch_tokens=200, dropout=0)


def english(setup):
    train = setup.train.sample(60)
    sets = {"train": train, "dev": setup.dev.sample(5), "tests": (setup.tests[0].sample(8),)}
    return setup.but(**sets, vocabulary=Vocabulary(train, 250), model=MODEL, recipe=RECIPE)


def learning_a_little(setup):
    """Enough for two objectives to give different outputs, which the case studies need."""
    setup = english(setup)
    return setup.but(recipe=RECIPE.but(epochs=8), tests=(Dataset("practice-test").sample(16),))


def with_pseudo_data(setup):
    shapes = {"Transformer": MODEL, "CNN": CNN(layers=1, width=16), "LSTM": LSTM(width=16)}
    return english(setup).but(
        clean=SeedCorpus(Dataset("practice-seed"), 8),
        back_translators={name: BackTranslator(s, RECIPE, 1.0) for name, s in shapes.items()},
        pre_training=RECIPE,
        fine_tuning=RECIPE,
    )


def chinese(setup, folder):
    """The preset's corpora are licensed, so model-written sentences stand in."""
    pairs = [
        (f"{who}{when}去了{where}了了。", f"{who}{when}去了{where}。")
        for where in ("学校", "商店", "公园", "北京", "医院")
        for when in ("昨天", "上午")
        for who in "我你他"
    ]
    sets = []
    for name, part in (("train", pairs[:22]), ("dev", pairs[22:26]), ("test", pairs[26:])):
        files = [folder / f"{name}.{side}" for side in ("src", "ref")]
        for file, lines in zip(files, zip(*part, strict=True), strict=True):
            write_lines(file, lines)
        sets.append(Dataset(*files, unit="char"))
    train, dev, test = sets
    small = {"vocabulary": Vocabulary(train, 60), "model": MODEL, "recipe": RECIPE}
    return setup.but(train=train, dev=dev, tests=(test,), **small)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The folder of reports, after each command and then `gec-study report`."""
    home, data = tmp_path_factory.mktemp("papers"), tmp_path_factory.mktemp("chinese")
    cut = {
        "cao": learning_a_little,
        "koyama": with_pseudo_data,
        "cao_chinese": lambda s: chinese(s, data),
    }
    calls, run_studies = [], running.run_studies
    with pytest.MonkeyPatch.context() as patch:
        for name, shrink in cut.items():
            whole = getattr(presets, name)
            patch.setattr(presets, name, lambda *a, f=whole, g=shrink, **k: g(f(*a, **k)))
        # All share one start of Ray, and their figures are drawn once.
        patch.setattr(running, "run_studies", lambda *arguments: calls.append(arguments) or [])
        patch.setattr(summary, "conclude", lambda *_: None)
        for command in dict.fromkeys(command for _, command, _ in INDEX):
            _, file, *options = shlex.split(command)
            options += ["--seeds", "2"] * ("back_translation" in file)  # for the ensembles
            patch.setattr(sys, "argv", [file, *options, "--home", str(home), "--device", "cpu"])
            with pytest.raises(SystemExit, match="0"):
                runpy.run_path(str(ROOT / file), run_name="__main__")
        run_studies([study for studies, *_ in calls for study in studies], *calls[0][1:])
    app(["report", "--home", str(home)], standalone_mode=False)
    return home / "reports"


def table(reports, study, name):
    return pd.read_csv(reports / f"{study}-practice-files" / f"{name}.csv")


def test_the_index_has_every_table_and_figure_of_both_papers():
    assert {name for name, _, _ in INDEX} == {
        *(f"Cao, Table {number}" for number in range(1, 7)),
        *("Cao, Figure 1", "Cao, Figure 2"),
        *(f"Koyama, Table {number}" for number in range(1, 5)),
    }
    assert all(files for _, _, files in INDEX)


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("command", "files"), [row[1:] for row in INDEX], ids=[r[0] for r in INDEX]
)
def test_each_command_gives_its_files(reports, command, files):
    study = Path(command.split()[1]).stem.replace("_", "-")
    made = {path.name for path in (reports / f"{study}-practice-files").iterdir()}
    assert set(files) <= made


@pytest.mark.slow
@pytest.mark.long
def test_the_tables_have_the_papers_rows_and_columns(reports):
    systems = list(table(reports, "baselines", "main")["system"])
    assert systems[:4] == ["baseline, plain", "cmlm", "janus", "joint"]
    assert [sum(f"({kind}: " in s for s in systems) for kind in ("published", "quoted")] == [5, 6]
    for study, weights in (
        ("ablations", [0, 0.3, 0.4, 0.5, 0.6, 0.7]),
        ("chinese-ablations", [0, 0.8, 0.9, 1.0, 1.1, 1.2]),
    ):
        ratios = table(reports, study, "sweep-mask_ratio")
        assert list(ratios["mask_ratio"].dropna()) == [0.1, 0.15, 0.2, 0.25, 0.3, 0.35]
        assert [name.split()[-1] for name in ratios.columns[-4:]] == ["P", "R", "F0.5", "F1"]
        assert list(table(reports, study, "sweep-kl_weight")["kl_weight"].dropna()) == weights
    sets = table(reports, "back-translation", "datasets")
    assert list(sets["split"]) == ["train", "valid", "test", "seed"]
    train = presets.koyama("practice").train.sample(60).load().sentences
    changed = sum(sentence.references != (sentence.source,) for sentence in train)
    assert list(sets["sentences"]) == [changed, 5, 8, 8]
    pairs = table(reports, "back-translation", "edit-pairs")
    assert list(pairs.columns[1:]) == [
        f"{model}: {column}"
        for model in ("Transformer", "CNN", "LSTM", "rules", "sampling", "top-10 sampling")
        for column in ("tokens", "types", "F0.5 w/ FT", "F0.5 w/o FT")
    ]
    assert pairs.iloc[0].notna().all()


@pytest.mark.slow
@pytest.mark.long
def test_all_their_tables_fit_an_acl_page(reports, tmp_path):
    tables = [path.read_text(encoding="utf-8") for path in sorted(reports.glob("*/*.tex"))]
    faults, scale, _ = compiled(tables, tmp_path, r"\usepackage{CJKutf8}")
    assert faults == [] and scale > 0.8
