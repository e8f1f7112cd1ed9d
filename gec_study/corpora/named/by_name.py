"""Finds a data set again from the name that a stored score gives it."""

import re
from collections.abc import Iterator

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.named.catalogue import NAMED_SETS

# A sample's name does not hold its seed, so the caller tries these, and goes by the hash.
SEEDS = range(10)
_PART = re.compile(r"(.+)\[(sample|held-out|without) ([1-9]\d{0,8})\]", re.DOTALL)
MOST_NESTED = 2


def whole_name(name: str) -> str:
    """That of the set which it is a part of."""
    while part := _PART.fullmatch(name):
        name = part[1]
    return name


def named_candidates(name: str) -> Iterator[Dataset]:
    """Nothing if it is no named set, or a part of one."""
    if (whole := whole_name(name)) in NAMED_SETS:
        yield from parts_named(name, Dataset(whole))


def parts_named(name: str, whole: Dataset, depth: int = MOST_NESTED) -> Iterator[Dataset]:
    if not (part := _PART.fullmatch(name)):
        yield whole
    elif depth:
        for outer in parts_named(part[1], whole, depth - 1):
            for seed in SEEDS:
                rest, held_out = outer.hold_out(int(part[3]), seed)
                sample = outer.sample(int(part[3]), seed)
                yield {"sample": sample, "held-out": held_out, "without": rest}[part[2]]
