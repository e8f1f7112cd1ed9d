"""Tunes the two thresholds of a GECToR-style tagger, which runs as a program of its own.

For GECToR itself, name its predict.py, add its --model_path, and list the weights in `files`.
"""

import sys
from pathlib import Path

from gec_study import Choice, Command, Dataset, Decode, Score, Study, main

PROGRAM = Path(__file__).parent / "programs" / "tagger.py"


def define(preset: str) -> Study:
    practice = preset == "practice"
    dev = Dataset("practice-dev" if practice else "bea-dev")

    def trial(keep_bias: float = 0, threshold: float = 0) -> Score:
        argv: list = [
            *(sys.executable, PROGRAM),
            *("--input_file", Command.INPUT, "--output_file", Command.OUTPUT),
            *("--additional_confidence", keep_bias, "--min_error_probability", threshold),
        ]
        return Score(Decode(Command(argv, files=[PROGRAM], timeout=3600), dev))

    return Study(
        "tagger-thresholds",
        trial,
        baseline=lambda: trial(),
        space={"keep_bias": Choice([0, 0.3]), "threshold": Choice([0, 0.4, 0.55, 0.7])},
        sampler="grid",
        tests=[Dataset("practice-test" if practice else "conll-2014")],
    )


if __name__ == "__main__":
    main(define)
