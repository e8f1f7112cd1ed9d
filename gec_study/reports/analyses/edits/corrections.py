"""What two systems correct alike, and where they part: Cao et al.'s Tables 4 and 5."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from statistics import fmean

from gec_study.reports import contrast, sentences
from gec_study.reports.exhibits import Number, Row, Table, points
from gec_study.reports.text import set_label
from gec_study.scoring.scores import Scores
from gec_study.study.results import StudyResults

OPERATIONS = ("substitution", "deletion", "insertion")
CASES_EACH_WAY = 3
SHORT_ENOUGH = 30


def coincidence(study: StudyResults) -> Iterator[Table]:
    """The Correction Coincidence Rate."""
    if (pair := sentences.edited_pair(study)) is None:
        return
    a, b, split = pair
    join = zip if contrast.paired(a, b, split) else product
    rows: list[Row] = []
    for own, other in ((a, b), (b, a)):
        runs = join(*(contrast.sentence_scores(study, each, split) for each in (own, other)))
        counts = [right_and_shared(*two) for two in runs]
        rows.append({"system": own.name})
        for name in OPERATIONS:
            rates = [shared[name] / right[name] for right, shared in counts if right[name]]
            rows[-1][name, "rate"] = points(rates) if len(rates) == len(counts) else None
            number = fmean(right[name] for right, _ in counts)
            rows[-1][name, "right edits"] = Number(number, style=",.0f")
    title = f"Correction Coincidence Rate on {set_label(split, a.basis(split))}"
    note = "Of a system's right edits, the percentage that the other system also made."
    yield Table("coincidence", title, rows, [note])


def right_and_shared(own: Scores, other: Scores) -> tuple[Counter[str], Counter[str]]:
    """By operation. An edit is shared even if the other's annotator did not ask for it."""
    right: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    for ours, theirs in zip(own.sentences, other.sentences, strict=True):
        also_made = set(map(sentences.change, sentences.made(theirs)))
        for change in {sentences.change(edit) for edit in ours.edits if edit.verdict == "tp"}:
            start, end, correction = change
            name = "insertion" if start == end else "substitution" if correction else "deletion"
            right[name] += 1
            shared[name] += change in also_made
    return right, shared


def case_studies(study: StudyResults) -> Iterator[Table]:
    """Chosen by a rule, and both ways, so that the table cannot flatter."""
    if (pair := sentences.edited_pair(study)) is None:
        return
    a, b, split = pair
    found = sentences.differences(study, a, b, split)
    rows: list[Row] = []
    for sign, better in ((1, b), (-1, a)):
        cases = [case for case in found if sign * case.lead > 0]
        cases.sort(key=lambda case: (len(case.a.source.split()) > SHORT_ENOUGH, -abs(case.lead)))
        for case in cases[:CASES_EACH_WAY]:
            gold = sentences.gold_pieces(case.b if better is b else case.a)
            texts = [
                (
                    "gold",
                    " ".join(filter(None, (p.correction if p.verdict else p.source for p in gold))),
                ),
                (a.name, case.a.hypothesis),
                (b.name, case.b.hypothesis),
            ]
            first: Row = {"line": case.number, "better": better.name}
            rows.append(first | {"version": "source", "sentence": case.a.source})
            rows += (
                {"line": "", "better": "", "version": n, "sentence": text} for n, text in texts
            )
    note = (
        f"For each system's first seed, the {CASES_EACH_WAY} sentences where it leads most in "
        f"right minus wrong edits, those of up to {SHORT_ENOUGH} tokens first."
    )
    yield Table("case-studies", f"Case studies on {set_label(split, a.basis(split))}", rows, [note])
