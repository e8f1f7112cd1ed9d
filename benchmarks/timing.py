"""Times several ways of doing the same work, in turns, so that a busy moment hits them alike."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import TypeVar
from unittest.mock import patch

import numpy as np
import torch

from gec_study.cluster.connection import MALLOC

Item = TypeVar("Item")


@contextmanager
def new_processes(count: int, **variables: str) -> Iterator[ProcessPoolExecutor]:
    """With the allocator's settings that a study's workers get, for us and the peers alike."""
    with (
        patch.dict(os.environ, MALLOC | variables),
        ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool,
    ):
        yield pool


def seconds(work: Callable[[Item], object], item: Item) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    began = time.perf_counter()
    work(item)
    wait()
    return time.perf_counter() - began


def race(
    sides: Mapping[str, Callable[[Item], object]], items: Sequence[Item], rounds: int
) -> dict[str, np.ndarray]:
    """Each side's seconds for all the items, in each round. The order of the sides alternates."""
    # A GPU tunes its kernels for each new shape.
    for item in items if torch.cuda.is_initialized() else items[:1]:
        for work in sides.values():
            work(item)
    totals, names = {name: np.zeros(rounds) for name in sides}, list(sides)
    for turn in range(rounds):
        for item in items:
            names.reverse()
            for name in names:
                totals[name][turn] += seconds(sides[name], item)
    return totals
