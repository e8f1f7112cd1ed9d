"""Corrects sentences again and again, dropping each pass's unsure edits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gec_study.decoding.edit_confidence import LogProbs, confident, scored_edits


@dataclass(frozen=True)
class RepeatedPasses:
    rewrite: Callable[[list[str]], list[str]]
    log_probs: LogProbs
    threshold: float = 0.0
    most: int = 1

    def __call__(self, sources: list[str]) -> list[str]:
        return self.after_first(sources, self._once(sources))

    def after_first(self, sources: Sequence[str], first: Sequence[str]) -> list[str]:
        """A sentence is done when a pass gives it back, or gives an earlier form of it."""
        forms = [list(pair) for pair in zip(sources, first, strict=True)]
        changing = [each for each in forms if each[-1] not in ("", each[0])]
        for _ in range(self.most - 1):
            if not changing:
                break
            outputs = zip(changing, self._once([each[-1] for each in changing]), strict=True)
            new = [(each, output) for each, output in outputs if output and output not in each]
            for each, output in new:
                each.append(output)
            changing = [each for each, _ in new]
        return [each[-1] for each in forms]

    def _once(self, sources: list[str]) -> list[str]:
        return self.confident(sources, self.rewrite(sources))

    def confident(self, sources: list[str], outputs: list[str]) -> list[str]:
        if not self.threshold:
            return outputs
        edits = scored_edits(sources, outputs, self.log_probs)
        return [confident(*pair, self.threshold) for pair in zip(sources, edits, strict=True)]
