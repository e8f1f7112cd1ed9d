"""Cuts Chinese into words as a gold's sources are cut. Its corrections play no part.

NLPCC-2018's words are PKUNLP's, which cannot be installed, and jieba's are often longer. So text
that stands in the source is cut as it is there. For new text a perceptron decides each gap, from
jieba's answer and the characters around it, having learnt from the sources where the two differ.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from importlib import metadata
from itertools import accumulate, pairwise

from gec_study.errors import GecStudyError

_PASSES = 4
# jieba's answer starts with this weight, so that a few sources change only what they show.
_PRIOR = {"cut": 5, "join": -5}


def segmenter_identity() -> str:
    try:
        return f"segmenter-1,rjieba-{metadata.version('rjieba')}"
    except metadata.PackageNotFoundError:
        raise GecStudyError(
            "Cutting Chinese into words needs jieba. Run `python -m pip install rjieba`."
        ) from None


class Segmenter:
    def __init__(self, examples: Sequence[str]) -> None:
        """`examples` have a space between words."""
        segmenter_identity()
        gaps = [
            (features, 1 if gap in cuts else -1)
            for text, cuts in map(_text_and_cuts, examples)
            for gap, features in _gaps(text)
        ]
        # Averaged: the final weight of a feature is the sum of its weights at every step.
        steps, current = _PASSES * gaps, Counter(_PRIOR)
        self._weights = Counter({name: each * (len(steps) + 1) for name, each in _PRIOR.items()})
        for step, (features, sign) in enumerate(steps):
            if _is_cut(features, current) != (sign > 0):
                for feature in features:
                    current[feature] += sign
                    self._weights[feature] += sign * (len(steps) - step)

    def words(self, text: str, source: str = "") -> str:
        """`text` with a space between words. Any spaces that it had are ignored."""
        text = "".join(text.split())
        cuts = {gap for gap, features in _gaps(text) if _is_cut(features, self._weights)}
        original, its_cuts = _text_and_cuts(source)
        for i, j, size in SequenceMatcher(None, original, text, False).get_matching_blocks():
            cuts.difference_update(range(j + 1, j + size))
            cuts.update(j + k for k in range(1, size) if i + k in its_cuts)
        return " ".join(text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)]))


@lru_cache(maxsize=2)
def segmenter_for(sources: tuple[str, ...]) -> Segmenter:
    return Segmenter(sources)


def _text_and_cuts(segmented: str) -> tuple[str, set[int]]:
    words = segmented.split()
    return "".join(words), set(accumulate(map(len, words)))


def _is_cut(features: list[str], weights: Counter[str]) -> bool:
    return sum(weights.get(feature, 0) for feature in features) > 0


def _gaps(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each place between two characters, with its features."""
    import rjieba

    guessed = set(accumulate(map(len, rjieba.cut(text, True))))
    padded, gap, words = f"^^{text}$$", 0, rjieba.cut(text, False)
    for word, following in pairwise([*words, ""]):
        for offset in range(1, len(word) + bool(following)):
            a, b, c, d = list(padded[gap + offset : gap + offset + 4])
            jieba = "cut" if offset == len(word) else "join"
            after = following if offset == len(word) else ""
            shape = f"{jieba} {offset} {len(word)} {len(after)} {gap + offset in guessed}"
            yield (
                gap + offset,
                [
                    jieba,
                    shape,
                    f"{word[:offset]}|{word[offset:]} {jieba}",
                    f"{jieba} |{after or word[offset:]}",
                    *(f"{jieba} {near}" for near in (f"{b}_", f"_{c}")),
                    *(f"{b}{c}", f"{a}{b}__", f"__{c}{d}", f"{a}{b}{c}_", f"_{b}{c}{d}"),
                ],
            )
        gap += len(word)
