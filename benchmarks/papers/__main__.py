"""Prints both papers' tables from the stored runs: python -m benchmarks.papers"""

from argparse import ArgumentParser
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.papers.runs import NO_BIAS, RUNS, Run, as_scores, precision_recall_f, read_runs
from gec_study.reports.contrast import with_holm
from gec_study.scoring.scores import Counts, Scores
from gec_study.scoring.significance import compare

BASELINES = {
    "Cao et al.": ["plain, tuned", "plain"],
    "Koyama et al.": ["none, equal updates", "none", "rules"],
}
TYPES = ("PUNCT", "OTHER", "DET", "PREP", "VERB:TENSE", "SPELL", "ORTH", "NOUN:NUM", "VERB:SVA")
Conditions = dict[str, dict[int, Run]]


def row(*cells: object) -> str:
    return " | ".join(map(str, cells))


def mean_and_deviation(values: Iterable[float]) -> str:
    points = [100 * value for value in values]
    return f"{fmean(points):.2f}" + (f" ± {stdev(points):.2f}" if len(points) > 1 else "")


def mean_scores(rows: Iterable[Sequence[float]]) -> str:
    precision, recall, f05 = zip(*rows, strict=True)
    means = (f"{100 * fmean(each):.2f}" for each in (precision, recall))
    return row(*means, mean_and_deviation(f05))


def without_bias(conditions: Conditions) -> Conditions:
    return {
        name: {seed: run | {"edit_bias": NO_BIAS} for seed, run in runs.items()}
        for name, runs in conditions.items()
        if all(NO_BIAS in run["test"] for run in runs.values())
    }


def on_test(run: Run) -> Scores:
    return as_scores(run["test"][run["edit_bias"]])


def gains(conditions: Conditions, baseline: str) -> dict[str, str]:
    """On the seeds that both sides have. Holm corrects the p-values, but not the intervals."""
    found, theirs = {}, conditions.get(baseline, {})
    for name, runs in conditions.items():
        if name != baseline and (seeds := sorted(theirs.keys() & runs.keys())):
            sides = ([on_test(side[seed]) for seed in seeds] for side in (theirs, runs))
            found[name] = compare(*sides, paired=True)
    return {
        name: "{:+.2f} ({:+.2f} to {:+.2f})".format(*(100 * n for n in (c.difference, *c.interval)))
        + f", p {c.p_value:.3f}"
        for name, c in zip(found, with_holm(list(found.values())), strict=True)
    }


def scores(conditions: Conditions, baselines: Sequence[str]) -> Iterator[str]:
    yield row("Condition | Seeds | Biases | Dev P | R | F0.5 | Test P | R | F0.5", *baselines)
    columns = [gains(conditions, baseline) for baseline in baselines]
    for name, runs in conditions.items():
        yield row(
            name,
            len(runs),
            ", ".join(run["edit_bias"] for run in runs.values()),
            mean_scores(run["dev"][run["edit_bias"]] for run in runs.values()),
            mean_scores(precision_recall_f(on_test(run)) for run in runs.values()),
            *(column.get(name, "") for column in columns),
        )


def scores_by_type(conditions: Conditions) -> Iterator[str]:
    yield row("Condition | All, before fine-tuning", *TYPES)
    for name, runs in conditions.items():
        before = [run["dev_before_fine_tuning"] for run in runs.values()]
        by_type = ([Counts(*run["dev_by_type"][t]).f() for run in runs.values()] for t in TYPES)
        first = "" if None in before else mean_and_deviation(before)
        yield row(name, first, *map(mean_and_deviation, by_type))


def pseudo_edits(conditions: Conditions) -> Iterator[str]:
    yield row("Condition | Edits that were typed", *TYPES)
    for name, runs in conditions.items():
        edits: Counter[str] = Counter()
        for corpus in (each for run in runs.values() for each in run["pseudo_edits"]):
            edits.update({error_type: tokens for error_type, (tokens, _) in corpus.items()})
        if total := edits["overall"]:
            yield row(name, total, *(f"{edits[t] / total:.1%}" for t in TYPES))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=RUNS, help="their folder")
    papers: dict[str, Conditions] = defaultdict(lambda: defaultdict(dict))
    for run in read_runs(parser.parse_args().runs):
        papers[run["paper"]][run["condition"]][run["seed"]] = run
    for paper, conditions in papers.items():
        tables = {
            "each run at its best edit bias": scores(conditions, BASELINES[paper]),
            "with no edit bias": scores(without_bias(conditions), BASELINES[paper]),
            "F0.5 on dev by error type": scores_by_type(conditions),
            "the pseudo data's edits by error type": pseudo_edits(conditions),
        }
        for title, lines in tables.items():
            print(f"\n{paper}, {title}", *lines, sep="\n")


if __name__ == "__main__":
    main()
