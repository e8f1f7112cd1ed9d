"""A step whose result changes needs a new `version`, or users are served what the old code made.

If the new result is the right one, raise the step's version and pin both here. If only rounding or
random draws have changed, as with a new PyTorch, pin the result alone.
"""

import hashlib
import importlib
import inspect
import json
import pkgutil
import re
import zipfile

import pytest

from gec_study import Store, steps
from gec_study.models.subwords import Subwords
from gec_study.steps.edit_scores import EDITS
from gec_study.steps.step import Step
from gec_study.training.token_pairs import FILES

PINNED = {
    "Vocabulary": (1, [241, 184, 275, 269, 274, 155, 275, 288, 269, 8, 3]),
    "Encode": (1, "bfc00bafa419"),
    "Recode": (1, "b2f1daab1def"),
    "Train": (1, [32, 4304, 3.3173]),
    "Decode": (1, "43a903e345d4"),
    "Score": (1, [0, 20, 10]),
    "Submission": (1, 979460261),
    "Confidence": (1, [0.1474, 0.1546]),
    "SeedCorpus": (1, "5809921ff8af"),
    "NoiseFor": (1, [8.0, 1.625]),
    "Shard": (1, "f4acf938ee75"),
    "BackTranslate": (1, "81ca12192203"),
    "PseudoEdits": (1, "baed7c0b5810"),
    "FitCombination": (1, [33, 22.8534]),
    "ScoreEdits": (1, [20, 11.4189]),
    "LabelVocabulary": (1, "c86e22988e81"),
    "SyntheticErrors": (1, "67d80730419b"),
    "ChooseSettings": (1, "9ab3ebe7756d"),
}
# In tests/pretrained/test_pinned_results.py.
PINNED_ELSEWHERE = {"PretrainedFiles", "PromptCheckpoint"}
# tests/programs checks the first. The others' results are the user's own.
PINNED_ELSEWHERE |= {"ParallelFiles", "TrainCommand", "TrainFunction"}


def hashed(*names):
    def of(folder, facts):
        content = b"".join((folder / name).read_bytes() for name in names)
        return hashlib.sha256(content).hexdigest()[:12]

    return of


def chosen(*names):
    return lambda folder, facts: [facts[name] for name in names]


RESULTS = {
    "Vocabulary": lambda folder, _: Subwords.load(folder).encode(["She goes home ."])[0],
    "Encode": hashed(*FILES),
    "Recode": hashed(*FILES),
    "Train": chosen("update", "tokens", "best_dev_loss"),
    "Decode": hashed("hypotheses.txt"),
    "Score": lambda folder, _: counts_in(folder / "scores.json"),
    "Submission": lambda folder, _: zipfile.ZipFile(folder / "submission.zip").infolist()[0].CRC,
    "Confidence": chosen("kept", "replaced"),
    "SeedCorpus": hashed("clean.txt"),
    "NoiseFor": chosen("noise", "edits_per_sentence"),
    "Shard": hashed("corrupted.txt", *FILES),
    "BackTranslate": hashed("corrupted.txt", *FILES),
    "PseudoEdits": hashed("edit_pairs.csv"),
    "FitCombination": lambda folder, facts: [facts["edits"], size_of(folder / "classifier.json")],
    "ScoreEdits": lambda folder, facts: [facts["edits"], size_of(folder / EDITS)],
    "LabelVocabulary": hashed("tags.json"),
    "SyntheticErrors": hashed("pairs.jsonl"),
    "ChooseSettings": hashed("tried_settings.json"),
}


def counts_in(path):
    verdicts = [edit[0] for row in json.loads(path.read_text())["sentences"] for edit in row[3]]
    return [verdicts.count(verdict) for verdict in ("tp", "fp", "fn")]


def size_of(path):
    """The sum of the magnitudes of the decimal numbers in it."""
    return sum(map(float, re.findall(r"\d+\.\d+(?:e-\d+)?", path.read_text())))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("steps"))


@pytest.mark.parametrize("kind", RESULTS)
def test_the_result_is_that_of_its_version(one_of_each_kind, store, kind):
    step = one_of_each_kind[kind]
    result = RESULTS[kind](store.build(step), store.manifest(step)["facts"])
    version, pinned = PINNED[kind]
    expected = pytest.approx(pinned, rel=1e-3) if isinstance(pinned, list) else pinned
    assert (step.version, result) == (version, expected)


def test_every_kind_of_step_is_pinned():
    names = (each.name for each in pkgutil.walk_packages(steps.__path__, f"{steps.__name__}."))
    kinds = {
        name
        for module in map(importlib.import_module, names)
        for name, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, Step) and not inspect.isabstract(kind)
    }
    assert kinds == PINNED.keys() | PINNED_ELSEWHERE
