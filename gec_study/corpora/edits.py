"""What one annotator's edits make of a sentence."""

import re
from collections.abc import Iterable, Sequence

from gec_study.corpora.corpus import Edit

ERRANT_TYPE = re.compile(r"[MRU](:[A-Z]+)+|UNK")


def apply_edits(tokens: Sequence[str], edits: Iterable[Edit]) -> tuple[str, list[Edit]]:
    """The corrected text, and the edits left out for leaving the sentence or overlapping."""
    corrected: list[str] = []
    left_out: list[Edit] = []
    applied: set[tuple[int, int, str]] = set()
    done = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        change = (edit.start, edit.end, edit.correction)
        if not 0 <= edit.start <= edit.end <= len(tokens):
            left_out.append(edit)
        elif _only_marks(edit) or change in applied:
            continue
        elif edit.start < done:
            left_out.append(edit)
        else:
            corrected += tokens[done : edit.start]
            corrected += edit.correction.split()
            done = edit.end
            applied.add(change)
    corrected += tokens[done:]
    return " ".join(corrected), left_out


def deletes_space(edit: Edit) -> bool:
    """What is left of an edit that deleted a whitespace token, which our sources do not keep."""
    return edit.type == "U:SPACE" and edit.start == edit.end


def _only_marks(edit: Edit) -> bool:
    """The annotator saw an error, or an unclear meaning, and gave no correction."""
    return edit.type == "UNK" or (edit.type == "Um" and not edit.correction)
