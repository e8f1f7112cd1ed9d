"""A small synthetic corpus, generated from a seed, so that demos and tests need no download."""

from functools import cache
from random import Random

from gec_study.corpora.corpus import Edit, Sentence
from gec_study.corpora.named.practice_grammar import Slot, draw_sentence

_SEED = 2019
_SIZES = {"dev": 200, "test": 200, "train": 4000, "seed": 2000}
_LENGTHS = range(5, 13)
_ERRORS_PER_SENTENCE = (0, 1, 1, 1, 2)


def practice_sentences(part: str) -> tuple[Sentence, ...]:
    return _generate()[part]


@cache
def _generate() -> dict[str, tuple[Sentence, ...]]:
    random = Random(_SEED)
    # No text occurs twice, as a source or as a correction, within a part or across parts.
    used: set[str] = set()
    parts = {}
    for part, size in _SIZES.items():
        sentences: list[Sentence] = []
        while len(sentences) < size:
            errors = 0 if part == "seed" else random.choice(_ERRORS_PER_SENTENCE)
            sentence = _corrupt(draw_sentence(random), errors, random)
            texts = {sentence.source, *sentence.references}
            if used.isdisjoint(texts) and all(len(text.split()) in _LENGTHS for text in texts):
                used |= texts
                sentences.append(Sentence(sentence.source, ()) if part == "seed" else sentence)
        parts[part] = tuple(sentences)
    return parts


def _corrupt(slots: list[Slot], errors: int, random: Random) -> Sentence:
    candidates = [index for index, slot in enumerate(slots) if slot.errors]
    chosen: list[int] = []
    for index in random.sample(candidates, len(candidates)):
        # A correct word stays between two errors, or an aligner might merge them into one edit.
        if len(chosen) < errors and all(_apart(slots, index, other) for other in chosen):
            chosen.append(index)
    source: list[str] = []
    edits = []
    for index, slot in enumerate(slots):
        text, start = slot.text, len(source)
        if index in chosen:
            text, kind = random.choice(slot.errors)
            edits.append(Edit(start, start + len(text.split()), (slot.text,), kind))
        source += text.split()
    reference = " ".join(slot.text for slot in slots if slot.text)
    return Sentence(" ".join(source), (reference,), {0: tuple(edits)})


def _apart(slots: list[Slot], one: int, other: int) -> bool:
    return any(slot.text for slot in slots[min(one, other) + 1 : max(one, other)])
