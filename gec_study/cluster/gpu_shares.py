"""How much of a GPU a trial gets: chosen from measured memory, and raised when it runs out."""

from dataclasses import dataclass, field

MOST_TRIALS_PER_GPU = 8
# A trial's peak varies with its batches, and memory that is free may lie in pieces.
USABLE_MEMORY = 0.85


@dataclass
class GpuShares:
    """With `measures`, trials run at the `usual` share only until the first of them has ended."""

    usual: float
    measures: bool = False
    _peak: float = 0.0
    _raised: dict[str, float] = field(default_factory=dict)

    def of(self, key: str) -> float:
        return max(self.usual, self._raised.get(key, 0))

    def note_peak(self, peak: float) -> bool:
        """`peak` is the part of its GPU's memory that a trial took. True if `usual` changes."""
        if not self.measures or peak <= self._peak:
            return False
        self._peak, before = peak, self.usual
        self.usual = 1 / min(max(1, int(USABLE_MEMORY / peak)), MOST_TRIALS_PER_GPU)
        return self.usual != before

    def raise_share(self, key: str, share: float) -> bool:
        """Halve the trials on the GPU of work that ran out of memory. False if it ran alone."""
        if not 0 < share <= 0.5:
            return False
        self._raised[key] = 1 / (int(1 / share) // 2)
        return True
