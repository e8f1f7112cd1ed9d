"""Prints both papers' tables from the stored runs: python -m benchmarks.papers"""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.papers.runs import RUNS, Run, as_scores, read_runs
from gec_study.scoring.significance import compare

BASELINES = {"Cao et al.": ["plain"], "Koyama et al.": ["none, equal updates", "none", "rules"]}
Seeds = dict[int, Run]


def mean_scores(rows: Sequence[Sequence[float]]) -> str:
    """Precision, recall and F0.5 over the seeds, the last with its standard deviation."""
    precision, recall, f05 = ([100 * value for value in each] for each in zip(*rows, strict=True))
    spread = f" ± {stdev(f05):.2f}" if len(f05) > 1 else ""
    return f"{fmean(precision):.2f} | {fmean(recall):.2f} | {fmean(f05):.2f}{spread}"


def gain(baseline: Seeds, runs: Seeds, decoding: str) -> str:
    """On the seeds that both sides have."""
    if baseline is runs or not (seeds := sorted(baseline.keys() & runs.keys())):
        return ""
    sides = ([as_scores(side[seed][decoding]) for seed in seeds] for side in (baseline, runs))
    found = compare(*sides, paired=True)
    value, low, high = (f"{100 * each:+.2f}" for each in (found.difference, *found.interval))
    return f"{value} ({low} to {high}), p {found.p_value:.3f}"


def table(conditions: dict[str, Seeds], baselines: Sequence[str], decoding: str) -> Iterator[str]:
    yield " | ".join(
        ["Condition | Seeds | Biases | Dev P | R | F0.5 | Test P | R | F0.5", *baselines]
    )
    for name, runs in conditions.items():
        biases = [run["edit_bias"] if decoding == "balanced" else 0 for run in runs.values()]
        dev = [run["dev"][f"{bias:g}"] for run, bias in zip(runs.values(), biases, strict=True)]
        totals = (as_scores(run[decoding]).overall() for run in runs.values())
        test = [[each["precision"], each["recall"], each["f"]] for each in totals]
        gains = (gain(conditions.get(each, {}), runs, decoding) for each in baselines)
        cells = name, len(runs), biases, mean_scores(dev), mean_scores(test), *gains
        yield " | ".join(map(str, cells))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=RUNS)
    papers: dict[str, dict[str, Seeds]] = defaultdict(lambda: defaultdict(dict))
    for run in read_runs(parser.parse_args().runs):
        papers[run["paper"]][run["condition"]][run["seed"]] = run
    for paper, conditions in papers.items():
        for decoding in ("balanced", "unbiased"):
            print(
                f"\n{paper}, {decoding}", *table(conditions, BASELINES[paper], decoding), sep="\n"
            )


if __name__ == "__main__":
    main()
