"""The gold side of a score: edits as published, re-typed, or extracted from the references."""

from collections.abc import Sequence
from dataclasses import replace

from gec_study.corpora.corpus import Edit, Sentence
from gec_study.corpora.edits import ERRANT_TYPE
from gec_study.scoring.annotation.annotate import annotate, ask_errant

Annotations = dict[int, tuple[Edit, ...]]
# Marks an error that the annotator did not correct: ERRANT's label, and NUCLE's.
_UNCORRECTED = ("UNK", "Um")


def published(sentence: Sentence) -> Annotations:
    """Both official scorers read a block without edit lines as one annotator's approval."""
    return sentence.annotations or {0: ()}


def extracted(sentences: Sequence[Sentence], annotator: str) -> list[Annotations]:
    references = [sentence.references or (sentence.source,) for sentence in sentences]
    sources = [s.source for s, texts in zip(sentences, references, strict=True) for _ in texts]
    edits = iter(annotate(sources, [text for texts in references for text in texts], annotator))
    return [
        {number: next(edits) for number in sentence.annotations or range(len(texts))}
        for sentence, texts in zip(sentences, references, strict=True)
    ]


def has_errant_types(sentences: Sequence[Sentence]) -> bool:
    return all(map(ERRANT_TYPE.fullmatch, set(_types(sentences))))


def share_types(system: Sequence[Sentence], gold: Sequence[Sentence]) -> bool:
    """Whether the output's own edits are typed in the gold's scheme, as precision by type needs."""
    if any(sentence.annotations is None for sentence in (*system, *gold)):
        return False
    own, known = _types(system), set(_types(gold))
    same_names = 2 * sum(label in known for label in own) >= len(own)
    return same_names or (has_errant_types(system) and has_errant_types(gold))


def _types(sentences: Sequence[Sentence]) -> list[str]:
    return [e.type for s in sentences for edits in published(s).values() for e in edits]


def retyped(sentences: Sequence[Sentence], *, minimise: bool) -> list[Annotations]:
    """The annotators' edits under ERRANT's types.

    With `minimise` they are those of `errant_m2 -gold`, which trims spans and drops Um as UNK.
    Without it only labels change, so the totals stay those of the published file.
    """
    jobs = {
        (sentence.source, edits): _job(sentence.source, edits)
        for sentence in sentences
        for edits in published(sentence).values()
        if edits
    }
    answers = ask_errant("classify", list(jobs.values()))

    def convert(sentence: Sentence, edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
        typed = answers[jobs[sentence.source, edits]] if edits else ()
        merge = _minimised if minimise else _relabelled
        return tuple(merge(old, new) for old, new in zip(edits, typed, strict=True))

    return [
        {number: convert(sentence, edits) for number, edits in published(sentence).items()}
        for sentence in sentences
    ]


def _job(source: str, edits: tuple[Edit, ...]) -> tuple[str, str, tuple]:
    """The source, the corrected text, and where each edit lies in both."""
    tokens = source.split()
    target, shift, spans = list(tokens), 0, {}
    for edit in sorted(dict.fromkeys(edits), key=lambda edit: (edit.start, edit.end)):
        kept = edit.type in _UNCORRECTED
        new = tokens[edit.start : edit.end] if kept else edit.correction.split()
        start = edit.start + shift
        target[start : edit.end + shift] = new
        spans[edit] = (edit.start, edit.end, start, start + len(new))
        shift += len(new) - (edit.end - edit.start)
    return source, " ".join(target), tuple(spans[edit] for edit in edits)


def _minimised(old: Edit, new: Edit) -> Edit:
    # Trimming to fit one correction would spoil the alternatives.
    whole = old.type in _UNCORRECTED or len(old.corrections) > 1
    return replace(old, type=new.type) if whole else new


def _relabelled(old: Edit, new: Edit) -> Edit:
    if new.type != "UNK" or old.type == "UNK":
        return replace(old, type=new.type)
    operation = "M" if old.start == old.end else "R" if old.correction else "U"
    return replace(old, type=f"{operation}:OTHER")
