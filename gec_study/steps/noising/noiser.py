"""Draws errors into sentences."""

from bisect import bisect
from collections import Counter
from functools import lru_cache
from itertools import accumulate
from random import Random

from gec_study.steps.noising.confusions import ANY_INSERTION, MISSPELT, Confusions, Kind

# The shape of the gamma distribution of a sentence's rate. Real errors cluster in some sentences.
CLUSTERING = 2
VOWELS = "aeiou"


class Noiser:
    """`counts` are those of the clean text, in which each kind of error then has its rate."""

    def __init__(
        self, confusions: Confusions, rates: dict[Kind, float], counts: Counter[str], seed: int
    ) -> None:
        self._confusions, self._random = confusions, Random(seed)
        weights: dict[Kind, float] = dict.fromkeys(rates, 0.0)
        for word, count in counts.items():
            for kind, _, weight in confusions.of(word):
                weights[kind] = weights.get(kind, 0) + count * weight
        total = counts.total()
        self._scales = {k: rate * total / weights[k] for k, rate in rates.items() if weights[k]}
        self._inserted = list(confusions.inserted), list(accumulate(confusions.inserted.values()))
        self._table = lru_cache(2**18)(self._table_of)

    def __call__(self, sentence: str) -> str:
        random, words = self._random.random, sentence.split()
        rate = self._random.gammavariate(CLUSTERING, 1 / CLUSTERING)
        for index, word in enumerate(words):
            total, bounds, texts = self._table(word)
            if random() < rate * total:
                words[index] = self._written(word, texts[bisect(bounds, random() * total)])
        return " ".join(filter(None, words)) or sentence

    def _table_of(self, word: str) -> tuple[float, list[float], list[str]]:
        found = ((t, w * self._scales.get(kind, 0)) for kind, t, w in self._confusions.of(word))
        chances = [(text, chance) for text, chance in found if chance]
        *bounds, total = accumulate((chance for _, chance in chances), initial=0.0)
        return total, bounds[1:], [text for text, _ in chances]

    def _written(self, word: str, text: str) -> str:
        if text == ANY_INSERTION:
            extra = self._random.choices(self._inserted[0], cum_weights=self._inserted[1])[0]
            return f"{extra} {word}"
        return self._misspelt(word) if text == MISSPELT else text

    def _misspelt(self, word: str) -> str:
        """The first letter is seldom the wrong one."""
        choice, at = self._random.choice, self._random.randrange(1, len(word))
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        other = choice(VOWELS if letter in VOWELS else word[1:])
        forms = (
            head + tail,
            head + letter + letter + tail,
            head + other + tail,
            head + tail[:1] + letter + tail[1:],
        )
        return choice([form for form in forms if form != word])
