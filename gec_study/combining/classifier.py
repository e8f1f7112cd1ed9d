"""A learnt combination, ready to use: logistic weights over the features of an edit."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

from gec_study.combining.features import features
from gec_study.combining.proposals import OutputsByName, Proposal, choose, corrected, propose

Weights = dict[str, float]


@dataclass(frozen=True)
class Classifier:
    """A dev sentence, wherever it turns up, is judged by weights that were fitted without it.

    `weights` were fitted on all of dev, and `held_out[n]` on all but fold n. `folds` maps the
    digest of each dev source to its fold.
    """

    annotator: str
    weights: Weights
    held_out: list[Weights]
    folds: dict[str, int]
    threshold: float = 0.5

    def combine(
        self, sources: Sequence[str], outputs: OutputsByName, threshold: float | None = None
    ) -> list[str]:
        least = self.threshold if threshold is None else threshold
        return [
            corrected(source, choose(self.probabilities(source, edits), least))
            for source, edits in zip(
                sources, propose(sources, outputs, self.annotator), strict=True
            )
        ]

    def probabilities(self, source: str, edits: Sequence[Proposal]) -> dict[Proposal, float]:
        fold, tokens = self.folds.get(digest(source)), source.split()
        weights = self.weights if fold is None else self.held_out[fold]

        def probability(edit: Proposal) -> float:
            found = features(edit, tokens, edits).items()
            log_odds = math.fsum(weights.get(name, 0.0) * value for name, value in found)
            return (1 + math.tanh(log_odds / 2)) / 2

        return {edit: probability(edit) for edit in edits}

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(**json.loads(text))


def digest(source: str) -> str:
    """Stands for a dev sentence, so that the weights can be passed on without licensed text."""
    return hashlib.sha256(source.encode()).hexdigest()[:16]
