"""Finds the tracked system that a person names: STUDY/RUN, an imported name, or a run's id."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from gec_study.errors import GecStudyError
from gec_study.home.home import Home
from gec_study.settings import hint
from gec_study.study.results import IMPORTED, StudyResults, SystemResults
from gec_study.tracking.client import existing_store
from gec_study.tracking.reader import read_study, study_names

SHOWN_NAMES = 12


class Finder:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._study: Callable[[str], StudyResults] = cache(lambda name: read_study(name, home))

    def find(self, wanted: str) -> tuple[StudyResults, SystemResults]:
        if re.fullmatch(r"[0-9a-f]{32}", wanted):
            return self._by_id(wanted)
        names = study_names(self._home)
        starts = [name for name in names if wanted.startswith(f"{name}/")]
        if starts:
            study = self._study(max(starts, key=len))
            entry = wanted.removeprefix(f"{study.name}/")
            # MLflow shows a trial's point after its name.
            if system := study.named(entry) or study.named(entry.partition(": ")[0]):
                return study, system
            # MLflow shows a seed's run under this name.
            seeded = re.fullmatch(r"(.*), seed (\d+)", entry)
            if seeded and (system := study.named(seeded[1])):
                return study, one_seed(system, int(seeded[2]))
            # A baseline that takes a searched value has that in its name.
            if entry == "baseline" and len(baselines := study.having("baseline")) == 1:
                return study, baselines[0]
            known = hint(entry, [system.name for system in study.systems][:SHOWN_NAMES])
            raise GecStudyError(f"{study.name} has no run named {entry!r}. {known}")
        if IMPORTED in names and (system := self._study(IMPORTED).named(wanted)):
            return self._study(IMPORTED), system
        raise GecStudyError(
            f"No tracked run is named {wanted!r}. Write STUDY/RUN, or give an MLflow run's id. "
            f"The studies are: {', '.join(names) or 'none'}."
        )

    def _by_id(self, run_id: str) -> tuple[StudyResults, SystemResults]:
        with existing_store(self._home) as client:
            experiment = client.get_experiment(client.get_run(run_id).info.experiment_id)
        study = self._study(experiment.name)
        for system in study.systems:
            for seed, its_id in system.runs.items():
                if its_id == run_id:
                    return study, one_seed(system, seed)
            if system.run_id == run_id:
                return study, system
        raise GecStudyError(f"Run {run_id} is no corrector. Give a trial, a condition or a seed.")


def single_run(system: SystemResults, seed: int | None) -> SystemResults:
    """The system with one seed: `seed`, which may be left out if it has no other."""
    if seed is not None:
        return one_seed(system, seed)
    if max(len(system.runs), system.planned_seeds) > 1:
        seeds = ", ".join(map(str, system.runs))
        raise GecStudyError(f"{system.name} has the seeds {seeds}. Say which with --seed.")
    return system


def one_seed(system: SystemResults, seed: int | None) -> SystemResults:
    if seed not in system.runs:
        seeds = ", ".join(str(each) for each in system.runs if each is not None) or "none"
        raise GecStudyError(f"{system.name} has no seed {seed}. Its seeds are: {seeds}.")
    results = {
        split: [r for r in found if r.seed == seed] for split, found in system.results.items()
    }
    kept = {split: found for split, found in results.items() if found}
    return replace(system, runs={seed: system.runs[seed]}, results=kept, planned_seeds=1)
