import ast
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import gec_study

PACKAGE = Path(gec_study.__file__).parent
LAYERS = [
    *("testing", "cli", "bundles", "ranking", "lineage", "reports", "upkeep", "runner", "search"),
    *("tracking", "cluster", "home", "study"),
    *("correcting", "steps", "combining", "decoding"),
    *("training", "models", "scoring", "inputs", "user_code", "corpora"),
]


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in PACKAGE.rglob("*.py")}


def imported_modules(tree, package):
    """Those of gec_study, also inside a function or under `if TYPE_CHECKING`."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            inner = (f"{base}.{alias.name}" for alias in node.names)
            names |= {name if name in MODULES else base for name in inner}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return names & MODULES.keys()


def imports_of(name):
    path = MODULES[name]
    return imported_modules(
        ast.parse(path.read_text("utf-8")), module_name(path.with_stem("__init__"))
    )


@cache
def import_graph():
    return {name: imports_of(name) for name in MODULES}


def test_type_only_and_lazy_imports_are_seen():
    source = """
if TYPE_CHECKING:
    from gec_study.cli.main import app
def later():
    from ..runner import launch
"""
    found = imported_modules(ast.parse(source), "gec_study.steps")
    assert found == {"gec_study.cli.main", "gec_study.runner.launch"}


def test_imports_go_one_way():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)

    def rank(module):
        """The package's own names lie above every layer, and its other files below."""
        if module in ("gec_study", "gec_study.__main__"):
            return -1
        layer = module.split(".")[1].replace("settings", "user_code")
        return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)

    upward = [
        f"{name} imports {other}"
        for name, others in import_graph().items()
        for other in others
        if rank(other) < rank(name)
    ]
    assert upward == []


def test_no_modules_import_each_other():
    TopologicalSorter(import_graph()).prepare()  # its CycleError lists the modules


def nodes(kind):
    for path in MODULES.values():
        tree = ast.parse(path.read_text("utf-8"))
        yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kind))


def test_no_two_classes_share_a_name():
    counts = Counter(node.name for _, node in nodes(ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []


def test_no_code_outside_a_classs_own_folder_tests_for_it():
    folders = {node.name: path.parent for path, node in nodes(ast.ClassDef)}
    calls = (
        (p, n) for p, n in nodes(ast.Call) if ast.unparse(n.func) in ("isinstance", "issubclass")
    )
    tested = [(path, node.args[1]) for path, node in calls]
    tested += [(path, node.cls) for path, node in nodes(ast.MatchClass)]
    names = (
        (path, name)
        for path, node in tested
        for name in re.findall(r"(?<![.\w])\w+", ast.unparse(node))
    )
    outside = [
        f"{path.relative_to(PACKAGE)} tests for {name}"
        for path, name in names
        if not path.is_relative_to(folders.get(name, PACKAGE))
    ]
    assert outside == []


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
