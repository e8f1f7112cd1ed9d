"""What a corpus holds, in numbers."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from gec_study.corpora.corpus import Edit, Sentence


@dataclass(frozen=True)
class CorpusStats:
    """Lengths are the sources', in tokens. A sentence is `changed` if any reference differs."""

    sentences: int
    references: int
    changed: int
    flawed: int
    tokens: int
    shortest: int
    median: float
    longest: int


def corpus_stats(sentences: Iterable[Sentence]) -> CorpusStats:
    lengths: Counter[int] = Counter()
    references = changed = flawed = 0
    for sentence in sentences:
        lengths[len(sentence.source.split())] += 1
        references += len(sentence.references)
        changed += any(text != sentence.source for text in sentence.references)
        flawed += sentence.flawed
    return CorpusStats(
        sentences=lengths.total(),
        references=references,
        changed=changed,
        flawed=flawed,
        tokens=sum(length * count for length, count in lengths.items()),
        shortest=min(lengths),
        median=_median(lengths),
        longest=max(lengths),
    )


def _median(counts: Counter[int]) -> float:
    values = sorted(counts)
    ends = list(accumulate(counts[value] for value in values))
    low, high = (values[bisect_right(ends, at // 2)] for at in (ends[-1] - 1, ends[-1]))
    return low if ends[-1] % 2 else (low + high) / 2


def edits_by_type(annotations: Iterable[tuple[Edit, ...]]) -> dict[str, int]:
    """The commonest type first."""
    return dict(Counter(edit.type for edits in annotations for edit in edits).most_common())
