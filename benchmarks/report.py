"""Times `gec-study report`, as a whole process, on a search of many simulated trials.

    python benchmarks/report.py [--trials 500] [--home DIR]

Runs are as large as real ones on BEA-dev: 4,384 sentences, 24 error types and 45 parameters.
With --home the simulated study is kept, and is logged only the first time.
"""

import argparse
import resource
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from gec_study.home.home import Home
from gec_study.scoring.scores import Counts, JudgedEdit, ScoredSentence, Scores
from gec_study.study.results import Basis
from gec_study.tracking import log_batches
from gec_study.tracking.records import STUDY, Record
from gec_study.tracking.writer import Tracker

SENTENCES, TYPES, PARAMETERS = 4384, 24, 45
SPACE = {"mask_ratio": (0.1, 0.35), "kl_weight": (0.0, 1.2)}
FRESH_SEEDS = (101, 102, 103)


@cache
def simulated(skill: float, seed: int, size: int = SENTENCES) -> Scores:
    random, sentences = Random(f"{skill}/{seed}"), []
    for number in range(size):
        source = [f"word{place}" for place in range(20)]
        output, edits = source.copy(), []
        for place in (3, 9):
            right, kind = random.random() < skill, f"R:TYPE{(number + place) % TYPES}"
            edits.append(JudgedEdit("tp" if right else "fn", place, place + 1, "right", kind))
            output[place] = "right" if right else source[place]
        if random.random() < 0.3:
            edits.append(JudgedEdit("fp", 15, 16, "wrong", f"R:TYPE{number % TYPES}"))
            output[15] = "wrong"
        sentences.append(ScoredSentence(" ".join(source), " ".join(output), 0, tuple(edits)))
    value = Counts.of(edit for sentence in sentences for edit in sentence.edits).f()
    return Scores("errant", "errant|synthetic", "simulated", "0", value, 0.5, tuple(sentences))


@cache
def dev_batch(skill: float) -> log_batches.LogBatch:
    scores = simulated(skill, 1)
    metrics, tags = (
        log_batches.score_metrics("dev", scores),
        log_batches.basis_facts("dev", Basis.of(scores)),
    )
    return log_batches.LogBatch(time.time(), metrics, tags)


def metrics_alone(skill: float, scratch: Path) -> log_batches.LogBatch:
    """A report opens no artifact of a trial that did not win, so none is written."""
    return dev_batch(skill)


def entry(name: str, role: str, point: dict[str, float], baseline: str = "") -> Record:
    tags = {"role": role, "entry": name, "point": point, "baseline": baseline, "seed": 1}
    params = {f"setting.{number}": number for number in range(PARAMETERS)}
    return Record(name, name, "FINISHED", params=params, facts=tags)


def log_search(home: Home, name: str, trials: int) -> None:
    home.open()
    tracker, random = Tracker(home, name), Random(0)
    space = {f"space.{n}": f"Float(low={low}, high={high})" for n, (low, high) in SPACE.items()}
    tags = {
        "role": STUDY,
        "kind": "search",
        "axes": [[n, ends, False] for n, ends in SPACE.items()],
    }
    tags |= {"tests": ["test"], "winner": "finalist", "tested_winners": ["finalist"]}
    tracker.write(Record(STUDY, name, "FINISHED", None, space, tags))
    for number in range(trials):
        point = {n: random.uniform(*ends) for n, ends in SPACE.items()}
        skill = 0.4 - abs(point["mask_ratio"] - 0.2) - abs(point["kl_weight"] - 0.5) / 8
        record = entry(f"trial {number}", "trial", point)
        record.facts["number"] = number
        record.batches["dev"] = partial(metrics_alone, round(skill, 2))
        tracker.write(record)
    best = {"mask_ratio": 0.2, "kl_weight": 0.5}
    pair = entry("baseline", "baseline", {}), entry("finalist", "finalist", best, "baseline")
    for top, skill in zip(pair, (0.3, 0.4), strict=True):
        top.facts["seeds"] = len(FRESH_SEEDS)
        tracker.write(top)
        for seed in FRESH_SEEDS:
            about = {"role": "seed", "entry": top.name, "seed": seed}
            record = Record(f"{top.id}/{seed}", f"seed {seed}", "FINISHED", top.id, facts=about)
            for split in ("dev", "test"):
                record.batches[split] = partial(
                    log_batches.of_scores, split, simulated(skill, seed), 0
                )
            tracker.write(record)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--home", type=Path)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        home, name = Home.at(given.home or scratch), f"simulated-{given.trials}"
        log_search(home, name, given.trials)
        before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        command = [sys.executable, "-m", "gec_study", "report", name, "--home", str(home.root)]
        subprocess.run(command, check=True)
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
        print(f"{given.trials} trials: {time.monotonic() - began:.1f} s, {cpu:.1f} s of CPU")


if __name__ == "__main__":
    main()
