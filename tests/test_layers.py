import ast
import subprocess
import sys
from pathlib import Path

import gec_study

PACKAGE = Path(gec_study.__file__).parent
LAYERS = [
    *("cli", "reports", "upkeep", "runner", "search", "tracking", "cluster", "home", "study"),
    *("correcting", "steps", "decoding", "training", "models", "scoring", "user_code", "corpora"),
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("gec_study."))


def test_imports_go_one_way():
    packages = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert packages == set(LAYERS)
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for rank, layer in enumerate(LAYERS)
        for path in (PACKAGE / layer).rglob("*.py")
        for other in imported_layers(path)
        if other in LAYERS[:rank]
    ]
    assert upward == []


def test_the_core_trains_and_scores_with_plain_pytorch_alone(tmp_path):
    program = """
import importlib, pathlib, pkgutil, sys
absent = "ray mlflow optuna spacy errant pydantic pandas scipy matplotlib pooch jinja2"
sys.modules.update(dict.fromkeys(absent.split()))
for layer in "corpora models training decoding steps".split():
    package = importlib.import_module(f"gec_study.{layer}")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"gec_study.{layer}.{module.name}")
from gec_study import Decode, Score, presets
from gec_study.steps.store import Store
setup = presets.cao("practice")
setup = setup.but(train=setup.train.sample(20), dev=setup.dev.sample(2))
score = Score(Decode(setup.corrector(1), setup.dev), "plain")
store = Store(pathlib.Path(sys.argv[1]))
store.build(score)
print(store.manifest(score)["facts"]["signature"])
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.stdout.startswith("plain|"), done.stderr


def test_every_public_name_exists():
    assert all(getattr(gec_study, name) is not None for name in gec_study.__all__)
