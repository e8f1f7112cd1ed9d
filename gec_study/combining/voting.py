"""Makes the edits that enough systems agree on."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from gec_study.combining.proposals import OutputsByName, choose, corrected, propose
from gec_study.errors import GecStudyError


def vote(
    sources: Sequence[str],
    outputs: OutputsByName,
    weights: Mapping[str, float],
    at_least: float | None,
    annotator: str,
) -> list[str]:
    """`at_least` is a sum of weights. None asks for more than half of the total."""
    if at_least is None:
        at_least = math.nextafter(_total(weights.values()) / 2, math.inf)
    combined = []
    for source, edits in zip(sources, propose(sources, outputs, annotator), strict=True):
        votes = {edit: _total(weights[name] for name in edit.members) for edit in edits}
        combined.append(corrected(source, choose(votes, at_least)))
    return combined


def check_vote(
    systems: int, weights: Any, at_least: Any, weights_name: str, at_least_name: str
) -> None:
    """The names are what the user calls the two settings."""
    listed = isinstance(weights, Sequence) and len(weights) == systems
    if not (listed and all(_is_number(w) and w >= 0 for w in weights) and any(weights)):
        raise GecStudyError(
            f"{weights_name} is {weights!r}. Give one number for each of the {systems} systems: "
            "0 or more, and not all 0."
        )
    if at_least is not None and not (_is_number(at_least) and 0 < at_least <= _total(weights)):
        raise GecStudyError(
            f"{at_least_name} is {at_least!r}, and the systems have {_total(weights):g} votes in "
            "all. Give a number above 0, and no more than that."
        )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _total(weights: Iterable[float]) -> float:
    """The same in any order, and rounded so that 0.1 and 0.7 reach 0.8."""
    return float(f"{math.fsum(weights):.12g}")
