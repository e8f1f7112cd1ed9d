"""Finds where a model dropped, invented or repeated words, so that the writer's can be kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from gec_study.corpora.corpus import Edit, Unit

# The fewest words, or characters, that count as a clause.
CLAUSE = {"word": 3, "char": 5}
# Edits with at most this many tokens between them are judged as one.
NEAR = 1
REPEATS, LONGEST_LOOP = 3, 12
# Words that share less of their spelling than this are other words, and no correction of them.
LIKE_SPELLING = 0.5


def safe_edits(
    source: str, output: str, edits: Sequence[Edit], unit: Unit
) -> tuple[list[Edit], str]:
    """The edits that may be made, and what the model did with the first that may not."""
    tokens = source.split()
    if _loops(output.split()) - _loops(tokens):
        return [], "repeated itself"
    kept, faults = [], []
    for group in _near_one_another(edits):
        start, end = group[0].start, group[-1].end
        old, new = tokens[start:end], tokens[start:end]
        for edit in reversed(group):
            new[edit.start - start : edit.end - start] = edit.correction.split()
        if fault := _fault(old, new, CLAUSE[unit]):
            faults.append(fault)
        else:
            kept += group
    # Alignment can scatter the loss of a clause, or a wholly other sentence, over small edits.
    before, after = _words(tokens), _words(output.split())
    if not faults and len(after) < len(before) / 2:
        return [], _fault(tokens, output.split(), 1)
    return kept, faults[0] if faults else ""


def _fault(old: list[str], new: list[str], clause: int) -> str:
    lost, gained = _words(old), _words(new)
    if len(lost) - len(gained) >= clause:
        return f"dropped {_quoted(old)}" if not new else f"cut {_quoted(old)} to {_quoted(new)}"
    if len(gained) - len(lost) >= clause:
        return f"added {_quoted(new)}" if not old else f"made {_quoted(old)} into {_quoted(new)}"
    replaced = (Counter(lost) - Counter(gained)).total() > clause
    spelling = SequenceMatcher(None, " ".join(lost), " ".join(gained), autojunk=False)
    if replaced and spelling.ratio() < LIKE_SPELLING:
        return f"made {_quoted(old)} into {_quoted(new)}"
    return ""


def _near_one_another(edits: Sequence[Edit]) -> Iterator[list[Edit]]:
    group: list[Edit] = []
    for edit in edits:
        if group and edit.start - group[-1].end > NEAR:
            yield group
            group = []
        group.append(edit)
    if group:
        yield group


def _loops(tokens: list[str]) -> set[frozenset[str]]:
    """The tokens of each phrase that stands several times in a row."""
    return {
        frozenset(phrase)
        for size in range(1, LONGEST_LOOP + 1)
        for start in range(len(tokens) - REPEATS * size + 1)
        if (phrase := tokens[start : start + size]) * REPEATS
        == tokens[start : start + REPEATS * size]
    }


def _words(tokens: list[str]) -> list[str]:
    return [token.lower() for token in tokens if any(map(str.isalnum, token))]


def _quoted(tokens: list[str]) -> str:
    text = " ".join(tokens)
    return f'"{text if len(text) <= 60 else text[:59] + "…"}"'
