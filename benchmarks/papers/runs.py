"""The stored runs of the two papers' `cpu` studies. They hold counts of edits, and no text."""

import json
from pathlib import Path
from typing import Any

from gec_study.scoring.scores import Counts, JudgedEdit, ScoredSentence, Scores

RUNS = Path(__file__).parent
FILES = {"Cao et al.": "cao.jsonl", "Koyama et al.": "koyama.jsonl"}
# A run's `dev` and `test` are by edit bias, and its `edit_bias` is the one that dev chose.
Run = dict[str, Any]
NO_BIAS = "0"


def read_runs(folder: Path = RUNS) -> list[Run]:
    files = (folder / name for name in FILES.values() if (folder / name).exists())
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def add_run(run: Run, folder: Path = RUNS) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / FILES[run["paper"]]).open("a") as file:
        print(json.dumps(run, separators=(",", ":")), file=file)


def precision_recall_f(scores: Scores) -> list[float]:
    return [scores.overall()[name] for name in ("precision", "recall", "f")]


def as_counts(scores: Scores) -> dict[str, Any]:
    """What a test of significance needs: each sentence's counts, and how they were scored."""
    counts = [sentence.counts for sentence in scores.sentences]
    names = {n: getattr(scores, n) for n in ("metric", "signature", "gold", "gold_identity")}
    return names | {v: " ".join(str(getattr(c, v)) for c in counts) for v in ("tp", "fp", "fn")}


def as_scores(stored: dict[str, Any]) -> Scores:
    names = dict(stored)
    tp, fp, fn = (map(int, names.pop(verdict).split()) for verdict in ("tp", "fp", "fn"))
    counts = list(map(Counts, tp, fp, fn))
    sentences = tuple(map(_sentence_with, counts))
    return Scores(**names, value=sum(counts, Counts()).f(), beta=0.5, sentences=sentences)


def _sentence_with(counts: Counts) -> ScoredSentence:
    verdicts: list[Any] = ["tp"] * counts.tp + ["fp"] * counts.fp + ["fn"] * counts.fn
    return ScoredSentence("", "", edits=tuple(JudgedEdit(v, 0, 0, "", "") for v in verdicts))
