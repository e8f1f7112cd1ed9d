"""Model-written sentence patterns for the practice corpus, with the ways each part can go wrong.

Every error can be undone from the sentence alone: a missing determiner is always "the", a verb
takes one preposition, and the tense is past only beside a past time.
"""

from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Slot:
    """Correct text, and the (wrong text, ERRANT type) that may stand in its place."""

    text: str
    errors: tuple[tuple[str, str], ...] = ()


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_PEOPLE = _words("teacher student doctor farmer driver friend neighbour artist engineer uncle")
_THINGS = _words("window table kitchen bicycle picture bottle basket car door chair umbrella oven")
_FOOD = _words("apple egg onion carrot pear")
_PLACES = _words("museum library garden village market island office castle")
_SOUNDS = _words("song lecture concert interview")
_ADJECTIVES = {
    _PEOPLE: _words("young famous clever honest"),
    _THINGS: _words("old new small beautiful expensive"),
    _FOOD: _words("fresh small delicious"),
    _PLACES: _words("old quiet famous beautiful"),
    _SOUNDS: _words("long new interesting"),
}
# Regular verbs: the stem, the preposition that it takes, and its objects.
_VERBS = (
    ("clean", "", _THINGS),
    ("paint", "", _THINGS),
    ("repair", "", _THINGS),
    ("cook", "", _FOOD),
    ("peel", "", _FOOD),
    ("visit", "", _PLACES),
    ("enter", "", _PLACES),
    ("help", "", _PEOPLE),
    ("call", "", _PEOPLE),
    ("listen", "to", _SOUNDS),
    ("wait", "for", _PEOPLE),
    ("look", "at", _THINGS),
    ("walk", "to", _PLACES),
    ("talk", "about", _SOUNDS),
)
_MISSPELT = {
    "beautiful": "beutiful",
    "bicycle": "bycicle",
    "delicious": "delicous",
    "expensive": "expencive",
    "famous": "famouse",
    "friend": "freind",
    "interesting": "intresting",
    "kitchen": "kichen",
    "library": "libary",
    "museum": "musuem",
    "village": "vilage",
}
_PAST_TIMES = ("yesterday", "last week", "last night", "last year")
_PRESENT_TIMES = ("", "", "every day", "every morning", "on Sundays", "after lunch")


def draw_sentence(random: Random) -> list[Slot]:
    stem, preposition, nouns = random.choice(_VERBS)
    singular = random.random() < 0.6
    past = random.random() < 0.3
    slots = _subject(random, singular)
    if random.random() < 0.2:
        slots += [_finite("want", singular, past), Slot("to")]
        slots.append(Slot(stem, ((f"{stem}ing", "R:VERB:FORM"),)))
    else:
        slots.append(_finite(stem, singular, past))
    if preposition:
        wrong = random.choice(("on", "in", "of"))
        slots.append(Slot(preposition, ((wrong, "R:PREP"), ("", "M:PREP"))))
    elif nouns is _PLACES:
        slots.append(Slot("", (("in", "U:PREP"),)))
    slots += _object(random, nouns)
    if time := random.choice(_PAST_TIMES if past else _PRESENT_TIMES):
        slots.append(Slot(time))
    return [*slots, Slot(".", (("", "M:PUNCT"),))]


def _subject(random: Random, singular: bool) -> list[Slot]:
    if random.random() < 0.25:
        first, rest = random.choice(("She", "He") if singular else ("We", "They")), []
    else:
        first = random.choice(("The", "My", "Our"))
        rest = [_spelt(random.choice(_PEOPLE) + ("" if singular else "s"))]
    return [Slot(first, ((first.lower(), "R:ORTH"),)), *rest]


def _finite(stem: str, singular: bool, past: bool) -> Slot:
    agreeing, other = (f"{stem}s", stem) if singular else (stem, f"{stem}s")
    if past:
        return Slot(f"{stem}ed", ((agreeing, "R:VERB:TENSE"),))
    return Slot(agreeing, ((other, "R:VERB:SVA"),))


def _object(random: Random, nouns: tuple[str, ...]) -> list[Slot]:
    noun = random.choice(nouns)
    adjective = [_spelt(random.choice(_ADJECTIVES[nouns]))] if random.random() < 0.5 else []
    determiner = random.choice(("the", "the", "a", "number"))
    if determiner == "number":
        number = Slot(random.choice(("two", "three", "many")))
        return [number, *adjective, Slot(f"{noun}s", ((noun, "R:NOUN:NUM"),))]
    phrase = [*adjective, _spelt(noun)]
    if determiner == "the":
        return [Slot("the", (("", "M:DET"),)), *phrase]
    vowel = phrase[0].text.startswith((*"aeiou", "honest"))
    right, wrong = ("an", "a") if vowel else ("a", "an")
    return [Slot(right, ((wrong, "R:DET"),)), *phrase]


def _spelt(word: str) -> Slot:
    return Slot(word, ((_MISSPELT[word], "R:SPELL"),) if word in _MISSPELT else ())
