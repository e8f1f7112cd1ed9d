"""Steps that make text ready for a model."""

import itertools
from dataclasses import dataclass

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.pairs import TrainingPairs, training_pairs
from gec_study.errors import GecStudyError
from gec_study.steps.step import Facts, Step, Work

PAIRS_AT_A_TIME = 50_000


@dataclass(frozen=True)
class Vocabulary(Step):
    """At most `size` byte-pair pieces, learnt on both sides of `data` or on its targets."""

    data: Dataset
    size: int
    sides: str = "both"

    def __post_init__(self) -> None:
        self._expect("data", isinstance(self.data, Dataset), "a Dataset")
        self._expect_whole("size")
        self._expect_one_of("sides", ("both", "target"))

    @property
    def label(self) -> str:
        return f"vocabulary of {self.size} pieces from {self.data.name}"

    def build(self, work: Work) -> Facts:
        from gec_study.models.subwords import Subwords

        pairs = _pairs(self.data, keep_unchanged=True).pairs
        lines = itertools.chain(*pairs) if self.sides == "both" else (pair[1] for pair in pairs)
        subwords = Subwords.learn(lines, self.size, self.data.unit)
        subwords.save(work.folder)
        return {"pieces": len(subwords)}


@dataclass(frozen=True)
class Encode(Step):
    """A corpus's pairs as arrays of piece ids."""

    data: Dataset
    vocabulary: Vocabulary
    keep_unchanged: bool

    @property
    def label(self) -> str:
        return f"encode {self.data.name}"

    def build(self, work: Work) -> Facts:
        from gec_study.models.subwords import Subwords
        from gec_study.training.token_pairs import append_pairs

        subwords = Subwords.load(work.path(self.vocabulary))
        found = _pairs(self.data, self.keep_unchanged)
        for start in range(0, len(found.pairs), PAIRS_AT_A_TIME):
            sources, targets = zip(*found.pairs[start : start + PAIRS_AT_A_TIME], strict=True)
            append_pairs(work.folder, subwords.encode(sources), subwords.encode(targets))
        note = (
            f"Training skips {found.skipped_flawed} sentences of {self.data.name} whose edits "
            "overlap or lie outside the sentence."
        )
        return {"pairs": len(found.pairs), "notes": [note] if found.skipped_flawed else []}


def _pairs(data: Dataset, keep_unchanged: bool) -> TrainingPairs:
    found = training_pairs(data.load(), keep_unchanged)
    if not found.pairs:
        raise GecStudyError(
            f"{data.name} has no sentence with a correction to learn from. Check its references."
        )
    return found
