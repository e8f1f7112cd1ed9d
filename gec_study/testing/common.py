"""What is asked of every kind of class."""

import os
import pickle
import subprocess
import sys

import cloudpickle

from gec_study.settings import Settings
from gec_study.user_code.hashing import code_hash
from gec_study.user_code.sending import send_by_value

_WORKER = f"""import pickle, sys
from {code_hash.__module__} import code_hash
print(code_hash(pickle.load(sys.stdin.buffer)))"""


def require(holds: object, subject: object, problem: str) -> None:
    if not holds:
        raise AssertionError(f"{type(subject).__name__}: {problem}")


def check_kind(subject: Settings, kind: type) -> str:
    """It is of that kind, and is the same in a worker. Gives its hash, for `check_unchanged`."""
    require(isinstance(subject, kind), subject, f"give an instance of a {kind.__name__} subclass.")
    before = code_hash(subject)
    send_by_value(cloudpickle)
    try:
        sent = cloudpickle.dumps(subject)
    except (TypeError, pickle.PicklingError) as error:
        problem = f"it cannot be sent to a worker ({error}). Make that object inside a method."
        raise AssertionError(f"{type(subject).__name__}: {problem}") from error
    worker = subprocess.run(
        [sys.executable, "-c", _WORKER],
        input=sent,
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    require(not worker.returncode, subject, f"a worker cannot load it:\n{worker.stderr.decode()}")
    same = worker.stdout.decode().rstrip().endswith(before)
    require(same, subject, "a value that it reads changes when it is sent to a worker.")
    return before


def check_unchanged(subject: Settings, before: str) -> None:
    require(
        code_hash(subject) == before,
        subject,
        "using it changes its attributes or a variable that it reads, so a result would depend on "
        "what ran before. Keep such state in local variables, and cache with functools.cache.",
    )
