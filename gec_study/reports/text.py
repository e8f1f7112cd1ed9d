"""Words and numbers as every report writes them."""

import re
from collections import defaultdict
from collections.abc import Iterable

from gec_study.study.entry import DEV
from gec_study.study.results import Basis

METRIC_NAMES = {"errant": "ERRANT", "m2": "MaxMatch", "plain": "plain annotator"}


def one_line(text: str) -> str:
    """Without control characters, which a terminal would obey and a table row would break on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+", " ", text)


def set_label(split: str, basis: Basis) -> str:
    """The set's name, with all that a reader must know before quoting a score on it."""
    remarks = {
        "synthetic": basis.says("synthetic"),
        METRIC_NAMES.get(basis.metric, ""): basis.metric in METRIC_NAMES,
        "re-typed": "re-typed" in basis.signature,
        "English parser on another language": "parser" in basis.caveats,
        "characters": basis.says("unit:char"),
        "unofficial": basis.says("unofficial"),
        "used for selection": DEV in split.split("/"),
    }
    said = ", ".join(remark for remark, applies in remarks.items() if applies)
    return f"{basis.gold} ({said})" if said else basis.gold


def score_label(split: str, basis: Basis) -> str:
    return f"{basis.measure} on {set_label(split, basis)}"


def caveat_notes(named: Iterable[tuple[str, Basis]]) -> list[str]:
    """Says whose scores cannot stand beside standard ones, and why."""
    on_set: dict[str, set[str]] = defaultdict(set)
    whose: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, basis in named:
        on_set[basis.gold].add(name)
        for reason in basis.caveats.values():
            whose[basis.gold, reason] += [name] * (name not in whose[basis.gold, reason])
    notes = []
    for (gold, reason), names in whose.items():
        some = "" if set(names) == on_set[gold] else f" (for {'; '.join(names)})"
        notes.append(f"Not comparable with standard scores on {gold}: {reason}{some}.")
    return notes


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
