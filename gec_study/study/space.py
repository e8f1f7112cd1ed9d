"""The dimensions of a search space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gec_study.settings import Settings

Point = dict[str, Any]


@dataclass(frozen=True)
class Float(Settings):
    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        self._expect_within("low", "(0, inf)" if self.log else "(-inf, inf)")
        self._expect_within("high", f"({self.low}, inf)")
        object.__setattr__(self, "low", float(self.low))
        object.__setattr__(self, "high", float(self.high))

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def extremes(self) -> Sequence[float]:
        return self.low, self.high


@dataclass(frozen=True)
class Int(Settings):
    low: int
    high: int

    def __post_init__(self) -> None:
        self._expect("low", isinstance(self.low, int), "a whole number")
        self._expect_whole("high", least=self.low + 1)

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int) and self.low <= value <= self.high

    def extremes(self) -> Sequence[int]:
        return self.low, self.high

    @property
    def values(self) -> Sequence[int]:
        return range(self.low, self.high + 1)


@dataclass(frozen=True)
class Choice(Settings):
    values: Sequence[str | float | bool | None]

    def __post_init__(self) -> None:
        wanted = "a list of distinct names or numbers"
        self._expect("values", not isinstance(self.values, str), wanted)
        object.__setattr__(self, "values", tuple(self.values))
        plain = all(isinstance(value, str | int | float | None) for value in self.values)
        self._expect("values", plain and 0 < len(self.values) == len(set(self.values)), wanted)

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def extremes(self) -> Sequence[Any]:
        return self.values


Dimension = Float | Int | Choice


def show(point: Point) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in point.items()
    )
