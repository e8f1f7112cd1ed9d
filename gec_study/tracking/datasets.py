"""The sizes of a study's data, for its parent run."""

import json
from collections.abc import Iterator
from dataclasses import astuple

from gec_study.steps.back_translate import SeedCorpus
from gec_study.steps.decode import Decode
from gec_study.steps.prepare import Encode
from gec_study.steps.step import Step
from gec_study.steps.store import Store
from gec_study.steps.train import Train
from gec_study.study import checks
from gec_study.study.results import DatasetSize
from gec_study.study.study import Comparison, Study

SPLITS = ("train", "valid", "test", "seed")
# MLflow limits a tag's length, and a name can be as long as the list of sets that it joins.
MOST_SETS, LONGEST_NAME = 30, 100


def datasets_tag(study: Study | Comparison, store: Store) -> dict[str, str]:
    steps = checks.steps_with_tests(study, checks.sample_entries(study))
    found = dict.fromkeys(size for step in steps for size in _sizes(step, study, store))
    rows = map(astuple, sorted(found, key=lambda size: SPLITS.index(size.split))[:MOST_SETS])
    shortened = [(name[:LONGEST_NAME], *rest) for name, *rest in rows]
    return {"datasets": json.dumps(shortened, ensure_ascii=False)}


def _sizes(step: Step, study: Study | Comparison, store: Store) -> Iterator[DatasetSize]:
    if isinstance(step, Train):
        for each in step.dependencies():
            if isinstance(each, Encode) and each.data in step.corpora and store.has(each):
                yield DatasetSize(
                    each.data.name, "train", store.manifest(each)["facts"]["pairs"], 1
                )
    elif isinstance(step, SeedCorpus) and store.has(step):
        yield DatasetSize(step.data.name, "seed", store.manifest(step)["facts"]["kept"])
    elif isinstance(step, Decode):
        sentences = step.data.load().sentences
        references = max(len(sentence.references) for sentence in sentences) or None
        split = "test" if step.data in study.tests else "valid"
        yield DatasetSize(step.data.name, split, len(sentences), references)
