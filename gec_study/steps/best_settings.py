"""Chooses decoding settings by their score on dev."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gec_study.corpora.lines import stream_lines, write_text
from gec_study.scoring.built_in import as_metric
from gec_study.scoring.metric import Metric
from gec_study.scoring.metrics import require, score_model_output
from gec_study.settings import Settings
from gec_study.steps.step import Facts, Step, Work
from gec_study.steps.systems.system import HYPOTHESES
from gec_study.steps.workload import Device, Workload
from gec_study.user_code.origin import is_users

TRIED = "tried_settings.json"


@dataclass(frozen=True)
class BestOf(Settings):
    """As a setting of `Decode`: whichever of `values` scores best on dev, for each model."""

    values: Sequence[float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(dict.fromkeys(self.values)))
        self._expect("values", bool(self.values), "one or more")

    def __str__(self) -> str:
        return f"best of {', '.join(f'{value:g}' for value in self.values)}"


@dataclass(frozen=True)
class ChooseSettings(Step):
    """Scores `candidates`, which are Decode steps that differ in the settings `names`."""

    candidates: tuple[Any, ...]
    names: tuple[str, ...]
    metric: str | Metric
    beta: float | None

    @cached_property
    def _scorer(self) -> Metric:
        return as_metric(self.metric, **({} if self.beta is None else {"beta": self.beta}))

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return self._scorer.uses_gpu

    @property
    def label(self) -> str:
        return f"choose {' and '.join(self.names)} on {self.candidates[0].data.name}"

    def outside_facts(self) -> Facts:
        return {} if is_users(type(self._scorer)) else {"scorer": self._scorer.identity()}

    def check(self) -> None:
        data = self.candidates[0].data
        require(self._scorer, data.in_words() or data)

    def workload(self, device: Device) -> Workload:
        return Workload(0.0)

    def build(self, work: Work) -> Facts:
        tried = []
        for each in self.candidates:
            outputs = list(stream_lines(work.path(each) / HYPOTHESES))
            scores = score_model_output(outputs, each.data, self._scorer, work.device)
            row: Facts = {
                "settings": {name: getattr(each, name) for name in self.names},
                "set": scores.gold,
            }
            if (total := scores.total) is not None:
                row |= {"precision": total.precision, "recall": total.recall}
            tried.append(row | {"score": scores.value})
        write_text(work.folder / TRIED, json.dumps(tried, default=float))
        return {}


def read_tried(folder: Path) -> list[Facts]:
    """Each candidate's settings, set and score, with any precision and recall."""
    return json.loads((folder / TRIED).read_bytes())


def best_settings(tried: Sequence[Facts]) -> dict[str, float]:
    """The first of equals."""
    return max(tried, key=lambda row: row["score"])["settings"]
