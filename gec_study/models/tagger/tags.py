"""Edit tags: how they are learnt from pairs, found for a pair, and applied to a sentence."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from gec_study.scoring.annotation.word_changes import (
    WordChange,
    suffix_change,
    with_other_case,
    with_suffix,
    word_changes,
)


class Tag(NamedTuple):
    """A suffix tag, which inflects a word, puts `text` in place of the ending `old`."""

    kind: str
    text: str = ""
    old: str = ""

    def __str__(self) -> str:
        detail = f"-{self.old}+{self.text}" if self.kind == "suffix" else self.text
        return f"{self.kind.upper()} {detail}".strip()

    def applied_to(self, word: str) -> str:
        """The position before a sentence has an empty word, to which words can only be appended."""
        if self.kind == "append":
            return f"{word} {self.text}"
        if self.kind in ("replace", "delete"):
            return word and self.text
        if self.kind == "suffix":
            return with_suffix(word, self.old, self.text) or word
        return with_other_case(word) if self.kind == "case" else word


# An error that no tag mends is "unknown". It counts as an error, and the word stays.
FIXED = (Tag("keep"), Tag("unknown"), Tag("delete"), Tag("case"))
KEEP, UNKNOWN = 0, 1


class TagSet:
    def __init__(self, tags: Iterable[Sequence[str]]) -> None:
        self.tags = [Tag(*each) for each in tags]
        self._ids = {tag: index for index, tag in enumerate(self.tags)}

    @classmethod
    def learn(cls, pairs: Iterable[tuple[str, str]], size: int) -> Self:
        """The most frequent tags, `size` at most."""
        changes = (change for pair in pairs for change in word_changes(*pair))
        counts = Counter(tags[0] for change in changes for tags in _ways_to_tag(change))
        learnt = sorted(counts.keys() - set(FIXED), key=lambda tag: (-counts[tag], tag))
        return cls([*FIXED, *learnt][:size])

    def __len__(self) -> int:
        return len(self.tags)

    def of_pair(self, source: str, target: str) -> list[int]:
        """One for the sentence's start and one for each word. Further changes take another pass."""
        found = [KEEP] * (len(source.split()) + 1)
        for change in word_changes(source, target):
            known = (self._ids[t] for tags in _ways_to_tag(change) for t in tags if t in self._ids)
            found[change.position] = next(known, UNKNOWN)
        return found

    def applied(self, source: str, ids: Sequence[int]) -> str:
        pairs = zip(ids, ["", *source.split()], strict=True)
        return " ".join(" ".join(self.tags[i].applied_to(word) for i, word in pairs).split())


def _ways_to_tag(change: WordChange) -> list[list[Tag]]:
    """For the word itself and for what follows it: the tags that would do, the preferred first."""
    old, new, ways = change.old, change.new, []
    if old != new:
        suffixes = suffix_change(old, new)
        general = [Tag("case")] * (new == with_other_case(old))
        general += [Tag("suffix", suffixes[1], suffixes[0])] if suffixes else []
        ways.append([*general, Tag("replace", new)] if new else [Tag("delete")])
    if change.appended:
        ways.append([Tag("append", " ".join(change.appended)), Tag("append", change.appended[0])])
    return ways
