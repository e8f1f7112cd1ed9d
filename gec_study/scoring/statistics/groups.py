"""The scores of each group of sentences, such as the learners of one level."""

from dataclasses import replace

from gec_study.scoring.scores import Scores
from gec_study.scoring.statistics.bootstrap import sentence_statistics, value_of
from gec_study.scoring.user_metric import stored_values


def scores_by_group(scores: Scores) -> dict[str, Scores]:
    """By label; empty if the gold has no groups.

    Each sentence keeps the annotator that was chosen for it in the whole set, so the groups'
    counts add up to the total.
    """
    parts = {}
    for label in sorted(set(scores.groups)):
        labelled = zip(scores.sentences, scores.groups, strict=True)
        part = replace(scores, sentences=tuple(s for s, own in labelled if own == label), groups=())
        if scores.resampled:
            parts[label] = replace(part, value=stored_values(part)[0])
            continue
        totals = sentence_statistics(part).sum(axis=0, keepdims=True)
        parts[label] = replace(part, value=float(value_of(totals, scores.beta)[0]))
    return parts
