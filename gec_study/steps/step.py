"""A step is a frozen dataclass: its fields are its settings and its upstream steps."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from gec_study.corpora.dataset import Dataset
from gec_study.credentials import masked_data
from gec_study.settings import Settings
from gec_study.steps.description import Description, held_by
from gec_study.steps.description import Facts as Facts
from gec_study.steps.description import flatten as flatten
from gec_study.steps.workload import Device, Workload
from gec_study.training.curves import WatchedCurve
from gec_study.user_code.origin import is_users

ARTIFACTS = "artifacts"
Use = Literal["train", "decode", "seed"]


@dataclass(frozen=True)
class Work:
    """Where and on what a step is built: its `folder`, `path(step)` and `device`.

    A training spreads over `processes`, one for each GPU. It calls `after_epoch` with the epoch
    and its watched value once that epoch is saved; an error raised there stops it, ready to resume.
    """

    folder: Path
    path: Callable[["Step"], Path]
    device: str
    save_every: float
    processes: int = 1
    after_epoch: Callable[[int, float], None] | None = None
    # Entered by each further process that a build starts, so that what it reads is recorded too.
    recording: Callable[[], AbstractContextManager[object]] = nullcontext
    # A build that can resume calls it now and then while a program runs.
    save_inputs: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Step(Settings, ABC):
    """Anything that is built once and then reused. Define `build`; the rest is optional.

    Its fields are its settings. Steps among them are built first, and `work.path(step)` is the
    folder of one.
    """

    # Raise it when the same settings would now give another result, beyond rounding and
    # other random draws.
    version: ClassVar[int] = 1
    uses_gpu: ClassVar[bool] = False
    # Whether `build` can go on from what an interrupted build left in its folder. Its files
    # named resume.* are removed once it is stored.
    resumes: ClassVar[bool] = False
    # Whether it trains a model, and so can use several GPUs and has curves.
    trains: ClassVar[bool] = False
    makes_pairs: ClassVar[bool] = False
    # Whether later steps may run its code, as they do a network's.
    code_runs_later: ClassVar[bool] = True
    # Set on a step that follows from the settings of the step that needs it. At this version it
    # is left out of that step's key.
    implied_at_version: ClassVar[int | None] = None
    _not_in_key: ClassVar[tuple[str, ...]] = ("label", "short_label", "check")

    @abstractmethod
    def build(self, work: Work) -> Facts | None:
        """Write the result into `work.folder`, and give facts about it as JSON data.

        A list under "notes" is shown to the user.
        """

    @property
    def label(self) -> str:
        """What plans and messages call it."""
        return type(self).__name__

    def cost(self, facts: Facts) -> dict[str, float]:
        """What it adds to the cost of each run that needs it, such as `training_seconds`."""
        return {}

    def logged(self, facts: Facts) -> dict[str, float]:
        """The values that go to MLflow and the report. By default, the numbers among its facts."""
        return {name: value for name, value in facts.items() if isinstance(value, int | float)}

    def artifact_files(self, folder: Path) -> list[Path]:
        """The files that go to MLflow. By default, those that it wrote under `artifacts/`."""
        return sorted(folder.glob(f"{ARTIFACTS}/*"))

    def logged_params(self, facts: Facts) -> Facts:
        """MLflow params that are known only once it is built."""
        return {}

    def result_path(self, folder: Path) -> Path:
        """What it stands for among a program's arguments or a function's settings."""
        return folder

    @property
    def watched_curve(self) -> WatchedCurve | None:
        """What a search may prune it by."""
        return None

    def workload(self, device: Device) -> Workload:
        """For `--plan`, in a home that has built no step like it."""
        return Workload(None if self.uses_gpu or is_users(type(self)) else 0.0)

    @property
    def tracked_with(self) -> "Step | None":
        """The step whose own MLflow run gets its values. Models and pseudo corpora have one."""
        return self if self.trains or self.makes_pairs else None

    @property
    def scored_output(self) -> Any:
        """The Decode that it evaluates, if any."""
        return None

    def stored_scores(self, folder: Path) -> Any:
        """Its Scores, if it scores an output."""
        return None

    def data_uses(self) -> dict[Dataset, Use]:
        """What it does with each data set, if it learns from it, corrects it or samples it."""
        return {}

    def shard_steps(self) -> list["Step"]:
        """The parts that it is built from, which plans and runs show as one."""
        return []

    def brief_settings(self) -> Facts:
        """For MLflow's params: its own settings in full, and other models by their labels."""
        return self.settings()

    def dependencies(self) -> list["Step"]:
        return list(self._held_steps)

    def datasets(self) -> list[Dataset]:
        return [value for value in held_by(self, _INPUTS) if not isinstance(value, Step)]

    def given_files(self) -> list[Path]:
        """Those of its own data sets and path settings."""
        return [
            *(path for data in self.datasets() for path in data.paths),
            *self._description.paths,
        ]

    def outside_facts(self) -> Facts:
        """What else the result depends on, such as a scorer's version."""
        return {}

    def check(self) -> None:
        """Raise, quickly, if the step could not be built here."""

    def changed_code(self) -> list[str]:
        """The user's classes and functions that are no longer what the key was made from."""
        return [each.name for each in self._description.code if each.has_changed()]

    def fresh_key(self) -> str:
        """With the data, files and scorers as they are now."""
        settings = self._description.plain(_by_key, for_key=True) | self._other_needs
        described = [self.version, settings, masked_data(self.outside_facts(), for_key=True)]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()
        return f"{type(self).__name__.lower()}-{digest[:20]}"

    @cached_property
    def key(self) -> str:
        return self.fresh_key()

    def settings(self) -> Facts:
        """Everything that the result depends on, upstream steps included, as plain data."""
        outside = masked_data(self.outside_facts())
        return self._description.plain(_in_full) | self._other_needs | outside

    @cached_property
    def users_parts(self) -> list[Description]:
        """The settings with the user's code or programs that its build may run.

        A step that runs a model runs the code of the steps that the model came from.
        """
        earlier = upstream_first(self.dependencies())[::-1] if self.uses_gpu else []
        steps = [self, *(step for step in earlier if step.code_runs_later)]
        described = (step._description for step in steps)
        return [each for each in described if each.code or each.programs]

    @cached_property
    def _held_steps(self) -> list["Step"]:
        return [value for value in held_by(self, _INPUTS) if isinstance(value, Step)]

    @cached_property
    def _description(self) -> Description:
        return Description(self, _INPUTS)

    @cached_property
    def _other_needs(self) -> dict[str, str]:
        """The keys of dependencies that are in no field."""
        in_fields = {step.key for step in Step.dependencies(self)}
        keyed = (step for step in self.dependencies() if step.version != step.implied_at_version)
        keys = [step.key for step in keyed if step.key not in in_fields]
        return {"built_on": " ".join(keys)} if keys else {}


_INPUTS = Step, Dataset


def upstream_first(steps: Iterable[Step]) -> list[Step]:
    """The steps and all that they need, each once and after its dependencies."""
    found: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.key not in found:
            for dependency in step.dependencies():
                visit(dependency)
            found[step.key] = step

    for step in steps:
        visit(step)
    return list(found.values())


def used_for(use: Use, steps: Iterable[Step]) -> list[Dataset]:
    found = (data for step in steps for data, own in step.data_uses().items() if own == use)
    return list(dict.fromkeys(found))


def describe(settings: Any, refer: Callable[[Any], Any]) -> Facts:
    """As plain data, in which `refer` says what stands for each step and data set."""
    return Description(settings, _INPUTS).plain(refer)


def _content(data: Dataset) -> str:
    # A plan lists steps whose corpora are absent; nothing is ever stored under such a key.
    return f"missing {data.name}" if data.missing() else data.identity()


def _by_key(value: Step | Dataset) -> str:
    return value.key if isinstance(value, Step) else _content(value)


def _in_full(value: Step | Dataset) -> Facts:
    if isinstance(value, Step):
        return value.settings()
    return {"name": value.name, "hash": _content(value)}
