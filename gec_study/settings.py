"""The base of every object that a study file configures."""

import dataclasses
import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any, Self

from gec_study.errors import GecStudyError


class Settings:
    """A frozen dataclass that refuses misspelt names and values out of range."""

    def __new__(cls, *values: Any, **named: Any) -> Self:
        known = [field.name for field in dataclasses.fields(cls)]  # type: ignore[arg-type]
        for name in named:
            if name not in known:
                raise GecStudyError(f"{cls.__name__} has no setting {name!r}. {hint(name, known)}")
        return super().__new__(cls)

    def but(self, **changes: Any) -> Self:
        """A copy with some settings changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]

    def _expect(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            value = getattr(self, name)
            raise GecStudyError(f"{type(self).__name__}: {name} is {value!r}. Give {wanted}.")

    def _expect_whole(self, *names: str, least: int = 1) -> None:
        for name in names:
            value = getattr(self, name)
            whole = isinstance(value, Integral) and not isinstance(value, bool)
            self._expect(name, whole and value >= least, f"a whole number, {least} or more")

    def _expect_within(self, name: str, interval: str) -> None:
        """`interval` is written as in a textbook: "(0, 1]" leaves 0 out and takes 1 in."""
        value = getattr(self, name)
        low, high = (float(end) for end in interval[1:-1].split(","))
        holds = (
            isinstance(value, Real)
            and math.isfinite(value)
            and (low < float(value) or (value == low and interval[0] == "["))
            and (float(value) < high or (value == high and interval[-1] == "]"))
        )
        self._expect(name, holds, f"a number in {interval}")

    def _expect_one_of(self, name: str, choices: Collection[str]) -> None:
        self._expect(name, getattr(self, name) in choices, "one of " + ", ".join(choices))


def added_later(default: Any) -> Any:
    """A new field whose default gives the old behaviour, and so leaves stored keys as they are."""
    return dataclasses.field(default=default, metadata={"added_later": True})


def hint(name: str, known: Iterable[str]) -> str:
    choices = list(known)
    close = difflib.get_close_matches(name, choices, n=1)
    listed = ("; " if any("," in choice for choice in choices) else ", ").join(choices)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {listed}."
