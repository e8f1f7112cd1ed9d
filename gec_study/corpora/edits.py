"""What one annotator's edits make of a sentence."""

from collections.abc import Iterable, Sequence

from gec_study.corpora.corpus import Edit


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


def _only_marks(edit: Edit) -> bool:
    """The annotator saw an error, or an unclear meaning, and gave no correction."""
    return edit.type == "UNK" or (edit.type == "Um" and not edit.correction)
