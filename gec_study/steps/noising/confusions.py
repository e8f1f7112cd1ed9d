"""The ways in which a word can go wrong, with a weight for each: built in, or fitted to pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import permutations
from typing import Literal, Self

from gec_study.scoring.annotation.word_changes import (
    suffix_change,
    with_other_case,
    with_suffix,
    word_changes,
)

Kind = Literal["spelling", "inflection", "function_words", "word_choice"]
# Each stands for a change that is drawn anew every time. No token holds a line break.
MISSPELT, ANY_INSERTION = "\nmisspelt", "\ninsertion"
# In any language, so many of the most frequent tokens count as function words.
FUNCTION_WORDS = 150
# Added to a word's count, so that an error seen once in one use does not become a certainty.
SMOOTHING = 10
SHORTEST_MISSPELT, LEAST_SUFFIX_COUNT, LEAST_LIKENESS = 4, 3, 0.7

ENGLISH_GROUPS = (
    "a an the", "in on at to for of with by from about", "is are was were be", "has have had",
    "do does did", "this that these those", "which that who what", "will would can could",
    "it they", "their there they", "and but so", ", . ;", "much many", "than then",
)  # fmt: skip
ENGLISH_DROPPED = "a an the to of in for is it that ,"
ENGLISH_INSERTED = {"the": 4, ",": 3, "a": 1, "to": 1, "of": 1}
ENGLISH_SUFFIXES = ("-s", "-es", "y-ies", "-ed", "-d", "y-ied", "-ing", "e-ing", "ed-ing", "-ly")
ENGLISH_RATES: dict[Kind, float] = {"spelling": 0.015, "inflection": 0.03, "function_words": 0.06}


@dataclass
class Confusions:
    """`rates` are errors for each token of clean text. Weights only compare words within a kind."""

    lexicon: Set[str]
    rates: dict[Kind, float]
    # For a clean word: what may stand in its place, which may be nothing or several words.
    of_word: dict[str, dict[tuple[Kind, str], float]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(float))
    )
    # By the old ending, the new one, and whether the result is a known word.
    suffixes: dict[tuple[str, str, bool], float] = field(default_factory=dict)
    # By whether the clean word starts with a capital.
    case: dict[bool, float] = field(default_factory=dict)
    misspelling: float = 1.0
    inserted: dict[str, float] = field(default_factory=dict)
    insertion: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def english(cls, lexicon: Set[str]) -> Self:
        made = cls(lexicon, dict(ENGLISH_RATES), case={True: 0.5}, insertion=0.04)
        made.inserted = dict(ENGLISH_INSERTED)
        for group in map(str.split, ENGLISH_GROUPS):
            for word, other in permutations(group, 2):
                made.of_word[word]["function_words", other] += 0.5 / (len(group) - 1)
        for word in ENGLISH_DROPPED.split():
            made.of_word[word]["function_words", ""] = 0.5
        for one, other in (each.split("-") for each in ENGLISH_SUFFIXES):
            made.suffixes |= {(one, other, True): 1.0, (other, one, True): 1.0}
        return made

    @classmethod
    def fitted(cls, pairs: Iterable[tuple[str, str]], lexicon: Set[str]) -> Self:
        """Each pair is a sentence with errors, and its correction."""
        counts: Counter[str] = Counter()
        errors: Counter[tuple[str, str]] = Counter()
        insertions: Counter[tuple[str, str, str]] = Counter()
        for wrong, right in pairs:
            counts.update(words := right.split())
            for position, old, new, appended in word_changes(right, wrong):
                errors[old, new] += old != new
                if appended:
                    insertions[old, appended[0], "".join(words[position : position + 1])] += 1
        made = cls({*lexicon, *counts}, defaultdict(float), counts=counts)
        made._fit_changes(+errors)
        made._fit_insertions(insertions)
        made.rates = {kind: count / counts.total() for kind, count in made.rates.items()}
        return made

    def of(self, word: str) -> Iterator[tuple[Kind, str, float]]:
        """What may be written for the word, each with its kind and weight."""
        for (kind, text), weight in self.of_word.get(word, {}).items():
            yield kind, text, weight
        yield "function_words", ANY_INSERTION, self.insertion * SMOOTHING / self._smoothed(word)
        if word in self._frequent:
            return
        if _can_misspell(word):
            yield "spelling", MISSPELT, self.misspelling
        if word[0].isalpha() and word[1:].islower():
            yield "spelling", with_other_case(word), self.case.get(word[0].isupper(), 0)
        for (old, new, known), weight in self.suffixes.items():
            if (other := with_suffix(word, old, new)) and (other in self.lexicon) == known:
                yield "inflection", other, weight

    @cached_property
    def _frequent(self) -> Set[str]:
        return {word for word, _ in self.counts.most_common(FUNCTION_WORDS)}

    def _smoothed(self, word: str) -> int:
        return self.counts[word] + SMOOTHING

    def _kind(self, right: str, wrong: str) -> Kind:
        if wrong.lower() == right.lower():
            return "spelling"
        if wrong in self.lexicon and suffix_change(right, wrong):
            return "inflection"
        if wrong and wrong not in self.lexicon:
            if suffix_change(right, wrong) and wrong.startswith(right):
                return "inflection"
            if SequenceMatcher(None, right, wrong).ratio() >= LEAST_LIKENESS:
                return "spelling"
        return "function_words" if right in self._frequent else "word_choice"

    def _fit_changes(self, errors: Counter[tuple[str, str]]) -> None:
        """A frequent word has its own errors. Other words share their spelling and inflection."""
        suffixes: Counter[tuple[str, str, bool]] = Counter()
        case: Counter[bool] = Counter()
        misspelt = 0
        for (right, wrong), count in errors.items():
            self.rates[kind := self._kind(right, wrong)] += count
            if right in self._frequent or kind == "word_choice":
                self.of_word[right][kind, wrong] += count / self._smoothed(right)
            elif kind == "inflection" and (endings := suffix_change(right, wrong)):
                suffixes[*endings, wrong in self.lexicon] += count
            elif wrong.lower() == right.lower():
                case[right[0].isupper()] += count
            else:
                misspelt += count
        rare = {w: n for w, n in self.counts.items() if w not in self._frequent and w.isalpha()}
        for capital, count in case.items():
            self.case[capital] = count / (
                1 + sum(n for w, n in rare.items() if w[0].isupper() == capital)
            )
        self.misspelling = misspelt / (1 + sum(n for w, n in rare.items() if _can_misspell(w)))
        for (old, new, known), count in suffixes.items():
            if count >= LEAST_SUFFIX_COUNT:
                others = ((with_suffix(w, old, new), n) for w, n in rare.items() if w.endswith(old))
                uses = sum(n for other, n in others if other and (other in self.lexicon) == known)
                self.suffixes[old, new, known] = count / (uses + SMOOTHING)

    def _fit_insertions(self, insertions: Counter[tuple[str, str, str]]) -> None:
        """Half of an unnecessary word's weight goes to each of its neighbours."""
        inserted: Counter[str] = Counter()
        for (before, extra, after), count in insertions.items():
            kind: Kind = "function_words" if extra in self._frequent else "word_choice"
            self.rates[kind] += count
            inserted[extra] += count * (kind == "function_words")
            for word, text in ((before, f"{before} {extra}"), (after, f"{extra} {after}")):
                if word:
                    self.of_word[word][kind, text] += count / 2 / self._smoothed(word)
        self.inserted = dict(+inserted)
        self.insertion = inserted.total() / max(self.counts.total(), 1)


def _can_misspell(word: str) -> bool:
    return len(word) >= SHORTEST_MISSPELT and word.isalpha()
