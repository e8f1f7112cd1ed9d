"""What is checked before anything trains."""

from collections.abc import Iterator

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.overlap import shared_sentences
from gec_study.errors import GecStudyError
from gec_study.steps.back_translate import SeedCorpus
from gec_study.steps.decode import Decode
from gec_study.steps.step import Step, upstream_first
from gec_study.steps.train import Train
from gec_study.study.entry import Entry
from gec_study.study.evaluation import evaluate
from gec_study.study.space import show
from gec_study.study.study import Comparison, Study


def sample_entries(study: Study | Comparison) -> list[Entry]:
    """Entries that between them show every setting of a study. Making them checks those."""
    if isinstance(study, Comparison):
        entries = study.entries()
        return [*entries, *filter(None, map(study.ensemble_of, entries))]
    entries = []
    for point in study.corners():
        entries.append(study.trial_entry(show(point), point))
        entries += filter(None, [study.baseline_entry(point)])
    return entries


def steps_with_tests(study: Study | Comparison, entries: list[Entry]) -> list[Step]:
    scores = [run.dev for entry in entries for run in entry.runs.values()]
    runs = [evaluate(score, study.tests, study.pseudo_sample) for score in scores]
    return upstream_first(step for run in runs for step in run.steps.values())


def missing_data(steps: list[Step]) -> list[str]:
    datasets = dict.fromkeys(data for step in steps for data in step.datasets())
    return list(dict.fromkeys(message for data in datasets for message in data.missing()))


def check(steps: list[Step]) -> None:
    if missing := missing_data(steps):
        raise GecStudyError("\n".join(missing))
    for step in steps:
        step.check()


def preparation(steps: list[Step]) -> list[Step]:
    """The steps that come before any model. Bad data fails here, and stops the study."""
    late: set[str] = set()
    for step in steps:
        runs_a_model = step.uses_gpu or isinstance(step, Decode)
        if runs_a_model or any(need.key in late for need in step.dependencies()):
            late.add(step.key)
    early = [step for step in steps if step.key not in late]
    return sorted(early, key=lambda step: not isinstance(step, SeedCorpus))


def overlaps(steps: list[Step]) -> Iterator[str]:
    corpora = (corpus for step in steps if isinstance(step, Train) for corpus in step.corpora)
    trained_on = dict.fromkeys(corpus for corpus in corpora if isinstance(corpus, Dataset))
    scored_on = dict.fromkeys(step.data for step in steps if isinstance(step, Decode))
    for train in trained_on:
        for other in scored_on:
            if count := shared_sentences(train.load(), other.load()):
                yield (
                    f"{count} of the {len(other.load().sentences):,} sentences of {other.name} "
                    f"also stand in {train.name}, so its scores may be too high."
                )
