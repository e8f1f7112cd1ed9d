"""Why a score cannot stand beside a published one. The reasons end its signature.

They never keep two scores from being averaged or tested against each other: one seed may loop
where another does not.
"""

from collections.abc import Iterable

CAVEATS = {
    "sample": "only a part of the set was scored",
    "metric": "the set's published scores use another metric",
    "parser": "ERRANT's English parser read text in another language",
    "tokenisation": "output, source and references are not all tokenised, or not alike",
    "retokenised": "--tokenize changed the text before it was scored",
    "segmented": "the output's Chinese words were not cut by the gold's own segmenter",
    "split": "the sentences were split from raw essays by gec-study, not by their publishers",
    "format": "the output or a reference differs from its source in one way on line after line",
    "loops": "MaxMatch approximated m2scorer on lines that loop",
    "cut": "lines past the length limit were cut",
}
_PART = "|not-comparable:"


def caveats_in(signature: str) -> dict[str, str]:
    """Each caveat's name, with its meaning."""
    names = filter(None, signature.partition(_PART)[2].split(","))
    return {name: CAVEATS.get(name, name) for name in names}


def without_caveats(signature: str) -> str:
    return signature.partition(_PART)[0]


def with_caveats(signature: str, names: Iterable[str]) -> str:
    every = sorted({*caveats_in(signature), *names})
    return without_caveats(signature) + (_PART + ",".join(every) if every else "")


def explain(signature: str) -> str:
    """For a reader; empty if there is nothing to say."""
    reasons = "; ".join(caveats_in(signature).values())
    return reasons and f"Not comparable with standard scores: {reasons}."
