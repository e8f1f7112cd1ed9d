"""What the classifier knows about a proposed edit. Nothing here reads a reference."""

import math
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from gec_study.combining.proposals import Proposal

Features = dict[str, float]
# A smaller value is a stronger penalty on the weight, so a system's weight for a type stays near
# its overall weight unless many edits say otherwise.
PER_TYPE = 0.4


def features(edit: Proposal, source: Sequence[str], edits: Sequence[Proposal]) -> Features:
    """`source` is the sentence's tokens, and `edits` are all that were proposed for it."""
    kind = main_type(edit)
    found = {"bias": 1.0, f"type {edit.type}": 1.0, f"main type {kind}": 1.0}
    found[f"operation {edit.type.partition(':')[0]}"] = 1.0
    for member in sorted(edit.members):
        found[f"by {member}"] = 1.0
        found[f"{kind} by {member}"] = PER_TYPE
    return found | _neighbours(edit, edits) | _shape(edit, source)


def member_weight(weights: Mapping[str, float], member: str, kind: str) -> float:
    """What the member's vote adds to the log-odds that an edit of this type is right."""
    return weights.get(f"by {member}", 0.0) + PER_TYPE * weights.get(f"{kind} by {member}", 0.0)


def main_type(edit: Proposal) -> str:
    """DET for ERRANT's M:DET. The plain annotator's types have no tiers."""
    return edit.type.partition(":")[2] or edit.type


def _neighbours(edit: Proposal, edits: Sequence[Proposal]) -> Features:
    near = [e for e in edits if e != edit and e.start <= edit.end + 1 and edit.start <= e.end + 1]
    rivals = [other for other in near if edit.conflicts_with(other)]
    beside = {member for other in near if other not in rivals for member in other.members}
    found = {f"other edit by {member}": 1.0 for other in rivals for member in other.members}
    return found | {
        "votes for another edit": math.log1p(max((len(e.members) for e in rivals), default=0)),
        "its members edit nearby": len(beside & edit.members) / len(edit.members),
        "others edit nearby": math.log1p(len(beside - edit.members)),
    }


def _shape(edit: Proposal, source: Sequence[str]) -> Features:
    old = " ".join(source[edit.start : edit.end])
    # Comparing takes quadratic time, and a system that loops writes very long corrections.
    similarity = SequenceMatcher(None, old[:80].lower(), edit.correction[:80].lower()).ratio()
    return {
        "tokens removed": math.log1p(edit.end - edit.start),
        "tokens added": math.log1p(len(edit.correction.split())),
        "similarity": similarity,
        "sentence length": math.log1p(len(source)) - 3,
        "at the start": float(edit.start == 0),
        "at the end": float(edit.end >= len(source) - 1),
    }
