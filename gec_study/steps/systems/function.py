"""A system that is a Python function."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from gec_study.errors import GecStudyError
from gec_study.steps.systems.system import Context, System


@dataclass(frozen=True, init=False)
class Function(System):
    """`function(sentences, **settings)` gives a corrected sentence for each."""

    function: Callable[..., Sequence[str]]
    settings: dict[str, Any] = field(hash=False)

    uses_gpu = True

    def __init__(self, function: Callable[..., Sequence[str]], /, **settings: Any) -> None:
        vars(self).update(function=function, settings=dict(sorted(settings.items())))
        self._expect("function", callable(function), "a function that takes a list of sentences")
        try:
            inspect.signature(function).bind([], **settings)
        except TypeError as error:
            names = ", ".join(["sentences", *settings])
            raise GecStudyError(f"{self.label}() cannot be called with {names}: {error}.") from None
        except ValueError:
            pass  # some functions written in C have no signature

    def but(self, /, **changes: Any) -> Self:
        return type(self)(self.function, **(self.settings | changes))

    @property
    def label(self) -> str:
        function = getattr(self.function, "func", self.function)
        return getattr(function, "__name__", type(function).__name__)

    def correct(self, sentences: list[str], context: Context) -> Sequence[str]:
        return self.function(sentences, **self.settings)
