"""Times `gec-study score` against the official scorers: whole processes, in CPU seconds.

    python benchmarks/scoring.py m2 GOLD.m2 HYP... --peer "python2 path/to/m2scorer.py"
    python benchmarks/scoring.py errant GOLD.m2 HYP OTHER_HYP
    python benchmarks/scoring.py growth GOLD.m2 HYP

A comparison stops if the two scorers disagree.
"""

import argparse
import json
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from gec_study.corpora.formats.m2 import read_m2
from gec_study.corpora.lines import read_lines, write_lines

PROGRAMS = Path(sys.executable).parent
LOOPING_LINES, LOOP_LENGTH = 50, 250


def timed(*command: object) -> tuple[float, str]:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    return used() - before, done.stdout


def ours(hypothesis: Path, gold: Path, metric: str) -> tuple[float, dict]:
    options = ["--gold", gold, "--metric", metric, "--json"]
    seconds, output = timed(PROGRAMS / "gec-study", "score", hypothesis, *options)
    return seconds, json.loads(output)


def report(name: str, peer: float, own: float) -> None:
    print(f"{name:28} peer {peer:7.1f} s   ours {own:6.2f} s   {peer / own:6.1f} times", flush=True)


def agree(theirs: list[str], own: list[str]) -> None:
    if theirs != own:
        sys.exit(f"The scorers disagree: {theirs} against our {own}.")


def maxmatch(gold: Path, hypotheses: list[Path], peer: str) -> None:
    peer_total = own_total = 0.0
    for hypothesis in hypotheses:
        peer_seconds, output = timed(*shlex.split(peer), hypothesis, gold)
        seconds, result = ours(hypothesis, gold, "m2")
        shares = [f"{result[key]:.4f}" for key in ("precision", "recall", "f")]
        agree(re.findall(r": (\d\.\d{4})", output), shares)
        report(hypothesis.name, peer_seconds, seconds)
        peer_total, own_total = peer_total + peer_seconds, own_total + seconds
    report("all", peer_total, own_total)


def errant(gold: Path, first: Path, second: Path, scratch: Path) -> None:
    source, edits = scratch / "source.txt", scratch / "edits.m2"
    write_lines(source, (sentence.source for sentence in read_m2(gold)))
    peer = {}
    for hypothesis in first, second:
        files = ["-orig", source, "-cor", hypothesis, "-out", edits]
        extracting, _ = timed(PROGRAMS / "errant_parallel", *files)
        comparing, output = timed(PROGRAMS / "errant_compare", "-hyp", edits, "-ref", gold)
        peer[hypothesis] = extracting + comparing, output.split("F0.5")[1].split()[:3]
    for name, hypothesis in ("cold", first), ("another system", second), ("scored before", first):
        seconds, result = ours(hypothesis, gold, "errant")
        agree(peer[hypothesis][1], [str(result[key]) for key in ("tp", "fp", "fn")])
        report(name, peer[hypothesis][0], seconds)


def growth(gold: Path, hypothesis: Path, scratch: Path) -> None:
    lines, changed = read_lines(hypothesis), scratch / "changed.txt"
    loops = {
        "the sentence": lambda tokens: tokens * LOOP_LENGTH,
        "its last four tokens": lambda tokens: tokens + tokens[-4:] * LOOP_LENGTH,
        "its first three tokens": lambda tokens: tokens[:3] * LOOP_LENGTH,
    }
    for name, loop in loops.items():
        looping = list(lines)
        for line in range(0, len(lines), len(lines) // LOOPING_LINES)[:LOOPING_LINES]:
            looping[line] = " ".join(loop(lines[line].split())[:LOOP_LENGTH])
        write_lines(changed, looping)
        print(f"m2, {LOOPING_LINES} lines repeat {name}: {ours(changed, gold, 'm2')[0]:.2f} s")
    write_lines(changed, lines * 10)
    write_lines(tenfold := scratch / "tenfold.m2", [*read_lines(gold), ""] * 10)
    for metric in "m2", "plain", "gleu":
        once, ten_times = ours(hypothesis, gold, metric)[0], ours(changed, tenfold, metric)[0]
        print(f"{metric}: {once:.2f} s, and {ten_times:.2f} s for ten copies", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("benchmark", choices=["m2", "errant", "growth"])
    parser.add_argument("gold", type=Path)
    parser.add_argument("hypotheses", type=Path, nargs="+")
    parser.add_argument("--peer", help="the command that runs the official m2scorer")
    arguments = parser.parse_args()
    benchmark, gold, hypotheses = arguments.benchmark, arguments.gold, arguments.hypotheses
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(GEC_STUDY_CACHE=folder, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        if benchmark == "m2" and arguments.peer:
            maxmatch(gold, hypotheses, arguments.peer)
        elif benchmark == "errant" and len(hypotheses) == 2:
            errant(gold, hypotheses[0], hypotheses[1], Path(folder))
        elif benchmark == "growth" and len(hypotheses) == 1:
            growth(gold, hypotheses[0], Path(folder))
        else:
            parser.error("these arguments fit none of the three forms")


if __name__ == "__main__":
    main()
