"""A step is a frozen dataclass: its fields are its settings and its upstream steps."""

import dataclasses
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.settings import Settings

Facts = dict[str, Any]


@dataclass(frozen=True)
class Work:
    """Where and on what a step is built. None of this enters its key.

    A training spreads over `processes`, one for each GPU. It calls `after_epoch` with the epoch
    and its dev loss once that epoch is saved; an error raised there stops it, ready to resume.
    """

    folder: Path
    path: Callable[["Step"], Path]
    device: str
    save_every: float
    processes: int = 1
    after_epoch: Callable[[int, float], None] | None = None


@dataclass(frozen=True)
class Step(Settings, ABC):
    # Raise it when the same settings would now give another result, beyond rounding and
    # other random draws.
    version: ClassVar[int] = 1
    uses_gpu: ClassVar[bool] = False
    # Whether `build` can go on from what an interrupted build left in its folder. Its files
    # named resume.* are removed once it is stored.
    resumes: ClassVar[bool] = False

    @abstractmethod
    def build(self, work: Work) -> Facts:
        """Write the result into `work.folder`. A list under "notes" is shown to the user."""

    @property
    @abstractmethod
    def label(self) -> str: ...

    def dependencies(self) -> list["Step"]:
        return [value for value in _parts(self) if isinstance(value, Step)]

    def datasets(self) -> list[Dataset]:
        return [value for value in _parts(self) if isinstance(value, Dataset)]

    def outside_facts(self) -> Facts:
        """What else the result depends on, such as a scorer's version."""
        return {}

    def check(self) -> None:
        """Raise, quickly, if the step could not be built here."""

    def fresh_key(self) -> str:
        described = [self.version, describe(self, _by_key), self.outside_facts()]
        digest = hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()
        return f"{type(self).__name__.lower()}-{digest[:20]}"

    @cached_property
    def key(self) -> str:
        return self.fresh_key()

    def settings(self) -> Facts:
        """Everything that the result depends on, upstream steps included, as plain data."""
        return describe(self, _in_full) | self.outside_facts()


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


def describe(settings: Any, refer: Callable[[Step | Dataset], Any]) -> Facts:
    def plain(value: Any) -> Any:
        if isinstance(value, Step | Dataset):
            return refer(value)
        if dataclasses.is_dataclass(value):
            return describe(value, refer)
        if isinstance(value, tuple | list):
            return [plain(item) for item in value]
        if value is None or isinstance(value, bool | str):
            return value
        if isinstance(value, Integral):
            return int(value)
        if isinstance(value, Real):
            # Through its text, so that NumPy's float32 0.2 is Python's 0.2.
            number = float(str(value))
            return int(number) if number.is_integer() else number
        raise GecStudyError(
            f"{type(settings).__name__} holds {value!r}, which cannot be part of a step's key. "
            "Use numbers, text, tuples, data sets and frozen dataclasses."
        )

    return {"kind": type(settings).__name__} | {
        field.name: plain(getattr(settings, field.name))
        for field in dataclasses.fields(settings)
        if not (
            field.metadata.get("added_later") and getattr(settings, field.name) == field.default
        )
        and (refer is not _by_key or field.metadata.get("in_key", True))
    }


def flatten(settings: Any, prefix: str = "") -> dict[str, Any]:
    """Nested settings under dotted names, such as `recipe.epochs`."""
    if not isinstance(settings, dict | list):
        return {prefix: settings}
    items = settings.items() if isinstance(settings, dict) else enumerate(settings)
    flat: dict[str, Any] = {}
    for name, value in items:
        flat |= flatten(value, f"{prefix}.{name}" if prefix else str(name))
    return flat


def _content(data: Dataset) -> str:
    # A plan lists steps whose corpora are absent; nothing is ever stored under such a key.
    return f"missing {data.name}" if data.missing() else data.identity()


def _by_key(value: Step | Dataset) -> str:
    return value.key if isinstance(value, Step) else _content(value)


def _in_full(value: Step | Dataset) -> Facts:
    if isinstance(value, Step):
        return value.settings()
    return {"name": value.name, "hash": _content(value)}


def _parts(step: Step) -> Iterator[Any]:
    for field in dataclasses.fields(step):
        value = getattr(step, field.name)
        yield from value if isinstance(value, tuple | list) else [value]
