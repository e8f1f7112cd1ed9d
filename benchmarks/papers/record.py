"""Adds the finished runs of both papers' `cpu` studies in a home to the stored ones."""

import csv
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.papers.runs import (
    NO_BIAS,
    RUNS,
    Run,
    add_run,
    as_counts,
    precision_recall_f,
    read_runs,
)
from gec_study import Dataset, Score, Store
from gec_study.steps.analyse import EDIT_PAIRS
from gec_study.steps.best_settings import best_settings, read_tried
from gec_study.steps.evaluate import read_scores
from gec_study.study import entry
from gec_study.study.evaluation import evaluate
from studies import back_translation, mask_ratio_and_kl, recipe

TEST = Dataset("conll-2014")
# The winners of the two searches.
JOINT = {"mask_ratio": 0.1, "kl_weight": 0.1}
PLAIN = {
    "learning_rate": 0.0014251996630101952,
    "dropout": 0.1,
    "edit_weight": 3,
    "source_dropout": 0.05,
}


def planned() -> Iterator[tuple[str, str, int, entry.Run]]:
    """Each run's paper, condition, seed and steps."""
    search, comparison = mask_ratio_and_kl.define("cpu"), back_translation.define("cpu")
    sides: dict[str, Any] = {
        "plain, tuned": partial(recipe.define("cpu").trial, **PLAIN),
        "plain": search.baseline,
        "joint": partial(search.trial, **JOINT),
    }
    fresh_seeds = search.repeated(search.trial_entry("winner", JOINT)).runs
    papers: list[tuple[str, dict[str, Callable[..., Score]], Any]] = [
        ("Cao et al.", sides, fresh_seeds),
        ("Koyama et al.", dict(comparison.conditions), comparison.seed_list),
    ]
    for paper, conditions, seeds in papers:
        for name, trial in conditions.items():
            for seed in seeds:
                yield (
                    paper,
                    name,
                    seed,
                    evaluate(trial(seed=seed), [TEST], comparison.pseudo_sample),
                )


def measure(run: entry.Run, store: Store) -> Run:
    """It decodes the test set once more, with no edit bias."""
    dev, chosen = read_scores(store.path(run.dev)), run.dev.output.but(data=TEST)
    if choice := run.dev.output.choice:
        tried = read_tried(store.path(choice))
        bias = f"{best_settings(tried)['edit_bias']:g}"
        on_dev = {
            f"{row['settings']['edit_bias']:g}": [row[n] for n in ("precision", "recall", "score")]
            for row in tried
        }
        outputs = {NO_BIAS: chosen.but(edit_bias=0)} | {bias: chosen}
    else:
        bias = "each member's"
        on_dev, outputs = {bias: precision_recall_f(dev)}, {bias: chosen}
    before = run.steps.get(f"{entry.BEFORE_FINE_TUNING}/{entry.DEV}")
    pseudo = [step for name, step in run.steps.items() if name.startswith("pseudo/")]
    return {
        "edit_bias": bias,
        "dev": {name: [round(value, 5) for value in row] for name, row in on_dev.items()},
        "dev_before_fine_tuning": before and store.manifest(before)["facts"]["value"],
        "dev_by_type": {name: [c.tp, c.fp, c.fn] for name, c in dev.by_type().items()},
        "pseudo_edits": [_edits_by_type(store.path(step)) for step in pseudo if store.has(step)],
        "test": {n: as_counts(read_scores(store.build(Score(o)))) for n, o in outputs.items()},
    }


def _edits_by_type(folder: Path) -> dict[str, list[int]]:
    rows = csv.DictReader((folder / EDIT_PAIRS).read_text(encoding="utf-8").splitlines())
    return {row["error_type"]: [int(row["tokens"]), int(row["types"])] for row in rows}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--out", type=Path, default=RUNS, help="a folder; runs in it are skipped")
    asked = parser.parse_args()
    store = Store(asked.home / "steps")
    known = {(run["paper"], run["condition"], run["seed"]) for run in read_runs(asked.out)}
    for paper, name, seed, run in planned():
        scores = (step for step in run.steps.values() if step.scored_output)
        if (paper, name, seed) not in known and all(map(store.has, scores)):
            row = {"paper": paper, "condition": name, "seed": seed} | measure(run, store)
            add_run(row, asked.out)
            print(f"Added {name}, seed {seed}.")


if __name__ == "__main__":
    main()
