"""Times `gec-study leaderboard`, as a whole process: python -m benchmarks.leaderboard

The home has 20 studies of 100 simulated runs, each with 24 error types and 45 parameters.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import entry, simulated
from gec_study.home.home import Home
from gec_study.tracking import log_batches
from gec_study.tracking.records import STUDY, Record
from gec_study.tracking.writer import Tracker

# The size of the set counts only for the first call, which stores the intervals.
STUDIES, SENTENCES = 20, 200


def log_study(home: Home, number: int, runs: int) -> None:
    tracker = Tracker(home, name := f"simulated-{number}")
    tracker.write(Record(STUDY, name, "FINISHED", None, facts={"role": STUDY, "kind": "search"}))
    for trial in range(runs):
        record = entry(f"trial {trial}", "trial", {"rate": trial / 100})
        scores = simulated(0.2 + trial / 250, number, SENTENCES)
        record.batches["dev"] = partial(log_batches.of_scores, "dev", scores, time.time())
        tracker.write(record)


def seconds(home: Home, *options: str | Path) -> float:
    command = [sys.executable, "-m", "gec_study", "leaderboard", "--on", "simulated"]
    began = time.monotonic()
    subprocess.run([*command, "--home", home.root, *options], check=True, capture_output=True)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--home", type=Path, help="keep the home, and log it only the first time")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        (home := Home.at(given.home or scratch)).open()
        for number in range(STUDIES):
            log_study(home, number, given.runs // STUDIES)
        print(f"First call, which stores the intervals: {seconds(home):.1f} s")
        print(f"In the terminal: {seconds(home):.1f} s")
        for suffix in ("html", "csv"):
            print(
                f"All rows as {suffix}: {seconds(home, '--out', home.root / f'all.{suffix}'):.1f} s"
            )


if __name__ == "__main__":
    main()
