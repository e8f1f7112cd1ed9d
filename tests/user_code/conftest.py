import itertools
import runpy
import sys

import pytest

STUDY = '''\
"""A study file that reaches its code in every usual way."""
import enum, functools, logging, math, re
from collections import namedtuple
from dataclasses import dataclass, field
from random import Random, choice, random
from typing import NamedTuple

import numpy as np
from numpy.random import rand

import own_helpers
from gec_study import Comparison, CrossEntropy, Dataset, Recipe, Train, Transformer, Vocabulary
from own_package.sizes import width

SCALE = 2.0
TABLE = {"a": [1, 2], "b": {"x", "y", "z"}}
PATTERN = re.compile("a+")
ARRAY = np.arange(3)
LOG = logging.getLogger(__name__)
SEEDED = Random(16)
RULES = {"up": lambda text: text.upper(), "down": lambda text: text.lower()}
UNUSED = 1
_cache = {}
_model = None


class Mode(enum.Enum):
    SOFT = 0.25


class Span(NamedTuple):
    end: int = 11


@dataclass
class Options:
    sizes: list = field(default_factory=lambda: [12])


def helper(value, shift=3, *, power=4):
    return (value + shift) ** power if value and shift or power else helper(1)


@functools.cache
def cached(value):
    return value * 13 if value < 2 else cached(value - 1)


def lazy(name):
    global _model
    if _model is None:
        _model = [14]
    _cache[name] = _model
    return _cache[name]


def times(factor):
    return lambda value: value * factor


triple, halve = times(5), times(0.5)
bound = functools.partial(helper, shift=6)


class Base(CrossEntropy):
    floor = 7

    @property
    def ceiling(self):
        return 8

    @functools.cached_property
    def middle(self):
        return 15

    @staticmethod
    def offset():
        return 9


class Mine(Base):
    def __init__(self, weight):
        self.weight = weight

    def weights(self, progress):
        from own_late import late

        LOG.debug("weights", choice, random, rand, SEEDED)
        parts = [helper(SCALE), triple(1) - halve(1), bound(1), cached(3), lazy("a")[0], late()]
        parts += [own_helpers.outer(), width(), Mode.SOFT.value, Span().end, Options().sizes[0]]
        parts += [len(TABLE), PATTERN.groups, ARRAY.sum(), len(RULES["up"]("a")), self.middle]
        return {"ar": self.weight * math.fsum(parts)}  # the sum

    def __repr__(self):
        return "mine"


def trained(objective):
    data = Dataset("practice-dev")
    recipe = Recipe(epochs=1, learning_rate=0.01)
    return Train(
        data=data, dev=data, vocabulary=Vocabulary(data, 99), model=Transformer(), recipe=recipe,
        objective=objective,
    )


step = trained(Mine(0.1))
'''
FILES = {
    "own_study.py": STUDY,
    "own_helpers.py": "LIMIT = 21\ndef inner(): return LIMIT\ndef outer(): return inner() + 22\n"
    "def spare(): return 23\n",
    "own_late.py": "def late(): return 24\n",
    "own_package/__init__.py": "",
    "own_package/sizes.py": "from .base import BASE\ndef width(): return BASE\n",
    "own_package/base.py": "BASE = 25\n",
}


def forget_own_modules():
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes the files to a new folder, with `old` replaced by `new`, and gives the study's."""
    numbers = itertools.count()

    def write(old="", new="", end=""):
        assert not old or sum(text.count(old) for text in FILES.values()) == 1
        folder = tmp_path / str(next(numbers))
        (folder / "own_package").mkdir(parents=True)
        for name, text in FILES.items():
            (folder / name).write_text(text.replace(old, new) + end * (name == "own_study.py"))
        forget_own_modules()
        monkeypatch.syspath_prepend(folder)
        return folder / "own_study.py"

    yield write
    forget_own_modules()


@pytest.fixture
def loaded(project):
    return lambda *edit: runpy.run_path(str(project(*edit)))
