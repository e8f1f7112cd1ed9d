"""Every sentence written out in these tests is model-written."""

import itertools
import json

import pytest

from gec_study.corpora.dataset import Dataset


@pytest.fixture
def write_m2(tmp_path):
    """Each block is a source, then edits as (start, end, type, correction[, annotator])."""
    numbers = itertools.count()

    def write(*blocks):
        lines = []
        for source, *edits in blocks:
            lines.append(f"S {source}")
            for start, end, kind, correction, *annotator in edits:
                rest = f"REQUIRED|||-NONE-|||{annotator[0] if annotator else 0}"
                lines.append(f"A {start} {end}|||{kind}|||{correction}|||{rest}")
            lines.append("")
        path = tmp_path / f"{next(numbers)}.m2"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


@pytest.fixture
def gold(write_m2):
    return lambda *blocks, **settings: Dataset(write_m2(*blocks), **settings)


@pytest.fixture
def parallel(tmp_path):
    def build(*sides, **settings):
        paths = [tmp_path / f"side{number}.txt" for number in range(len(sides))]
        for path, lines in zip(paths, sides, strict=True):
            path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return Dataset(paths[0], paths[1:], **settings)

    return build


@pytest.fixture(scope="session")
def expected(shared):
    def read(name):
        lines = (shared / "expected" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
        return [json.loads(line) for line in lines]

    return read
