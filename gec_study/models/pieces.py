"""What stands between tokenised sentences and a network's ids."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from gec_study.corpora.corpus import Unit
from gec_study.settings import Settings

Cut = Callable[[str], str]
UNKNOWN_TEXT = "\ufffd"


class Pieces(ABC):
    unit: Unit
    is_decoder_only = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> list[list[int]]:
        """Each line's pieces, with the END token."""

    @abstractmethod
    def decode(self, ids: Sequence[int]) -> str:
        """Text in which a piece that the vocabulary lacks is UNKNOWN_TEXT."""

    @abstractmethod
    def rewritten(self, source: str, ids: Sequence[int], cut: Cut | None = None) -> str:
        """The tokenised sentence that a network made of `source` by writing `ids`."""

    def word_ids(self, word: str) -> list[int]:
        """Those of one word within a sentence."""
        return self.encode([word])[0][:-1]

    def encode_pairs(
        self, sources: Sequence[str], targets: Sequence[str]
    ) -> tuple[list[list[int]], list[list[int]]]:
        """What a network reads of each pair, and the labels that it learns to predict."""
        return self.encode(sources), self.encode(targets)

    @staticmethod
    def edited(source: list[int], labels: list[int]) -> list[bool]:
        """For each label, whether it is new, or follows a deleted source token."""
        flags = [False] * len(labels)
        if source != labels:
            changes = SequenceMatcher(None, source, labels, autojunk=False).get_opcodes()
            for change, _, _, start, end in changes:
                for index in range(start, min(max(end, start + 1), len(labels))):
                    flags[index] |= change != "equal"
        return flags

    def as_seen(self, texts: Sequence[str]) -> list[str]:
        """What is left of each text when a network copies it."""
        return [self.decode(ids) for ids in self.encode(texts)]

    def keep_unspellable(self, source: str, output: str) -> str:
        """Undo each change that touches a token with a character outside the vocabulary."""
        before, after = source.split(), output.split()
        seen = self.as_seen(before)
        if seen == before and UNKNOWN_TEXT not in source + output:
            return output
        tokens = []
        for change, i, j, k, m in SequenceMatcher(None, seen, after, autojunk=False).get_opcodes():
            lost = seen[i:j] != before[i:j] or UNKNOWN_TEXT in "".join(before[i:j] + after[k:m])
            tokens += before[i:j] if change == "equal" or lost else after[k:m]
        return " ".join(tokens)


@dataclass(frozen=True)
class Labels(Settings, ABC):
    """What an architecture predicts in place of subwords, if it learns that from the data."""

    @abstractmethod
    def learn(self, pairs: Iterable[tuple[str, str]], folder: Path) -> int:
        """Write them into `folder`, and give their number."""

    @abstractmethod
    def load(self, folder: Path, subwords: Pieces) -> Pieces:
        """A tokeniser that reads with `subwords`, and whose `encode_pairs` gives the labels."""
