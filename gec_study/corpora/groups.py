"""A label for each sentence, such as its writer's level. Labels are no part of a set's identity."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gec_study.corpora.corpus import Sentence
from gec_study.corpora.lines import read_lines
from gec_study.errors import GecStudyError

MOST_GROUPS = 50
UNLABELLED = "unlabelled"
_BEA_LEVELS = {"A": 1037, "B": 1290, "C": 1069, "N": 988}
# By the set's name or its file's: the sizes of its groups, which follow one another.
_PUBLISHED = {"bea-dev": _BEA_LEVELS, "ABCN.dev.gold.bea19.m2": _BEA_LEVELS}

# A file with a label on each line, or the labels themselves.
Labels = Path | tuple[str, ...]


def has_published_groups(name: str) -> bool:
    return name in _PUBLISHED


def published_groups(name: str, sentences: int) -> tuple[str, ...]:
    """Empty for any other set, and for a copy of another length."""
    labels = tuple(label for label, size in _PUBLISHED.get(name, {}).items() for _ in range(size))
    return labels if len(labels) == sentences else ()


def explain_groups(name: str, labels: Iterable[str]) -> list[str]:
    """For a caption."""
    if not (has_published_groups(name) and set(labels) <= _BEA_LEVELS.keys()):
        return []
    return [
        "A, B and C are beginner, intermediate and advanced learners by the CEFR, and N are native "
        "speakers."
    ]


def labelled(sentences: Iterable[Sentence], labels: Labels, count: int) -> Iterator[Sentence]:
    """`count` is the number of `sentences`."""
    where = labels if isinstance(labels, Path) else "groups"
    given = read_lines(labels) if isinstance(labels, Path) else [each.strip() for each in labels]
    while len(given) > count and not given[-1]:
        given.pop()
    if len(given) != count:
        raise GecStudyError(
            f"{where} has {len(given):,} labels for {count:,} sentences. Give one for each "
            "sentence, in the same order and with no header."
        )
    if len(set(given)) > MOST_GROUPS:
        raise GecStudyError(
            f"{where} has {len(set(given)):,} different labels, and the limit is {MOST_GROUPS}. "
            "Give labels that many sentences share, such as levels."
        )
    return (replace(one, group=label) for one, label in zip(sentences, given, strict=True))


def groups_of(sentences: Sequence[Sentence]) -> tuple[str, ...]:
    """Each sentence's label. Empty if none has one, or if a table's column holds too many."""
    labels = tuple(sentence.group or UNLABELLED for sentence in sentences)
    usable = any(sentence.group for sentence in sentences) and len(set(labels)) <= MOST_GROUPS
    return labels if usable else ()
