"""What runs inside a Ray worker."""

import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from gec_study.errors import GecStudyError
from gec_study.home.filesystem import DiskFull, is_full
from gec_study.search.pruning import Pruned
from gec_study.steps.step import Step
from gec_study.steps.store import Store
from gec_study.study.trial_errors import with_traceback


@dataclass(frozen=True)
class BuildRequest:
    steps: list[Step] = field(repr=False)
    store: Store = field(repr=False)
    device: str
    threads: int
    processes: int = 1
    after_epoch: Callable[[int, float], None] | None = field(default=None, repr=False)

    def __deepcopy__(self, memo: dict) -> Self:
        """Tune copies a trial's config several times over, and nothing here ever changes."""
        return self


def build(request: BuildRequest) -> dict[str, Any]:
    """Errors come back as text, so that work is tried again only when a process has died."""
    try:
        if any(step.uses_gpu for step in request.steps):
            import torch

            torch.set_num_threads(request.threads)
        for step in request.steps:
            request.store.build(
                step, request.device, processes=request.processes, after_epoch=request.after_epoch
            )
    except Pruned as reason:
        return {"failure": "", "pruned": str(reason)}
    except BaseException as error:
        # Ray ends a worker by a SystemExit with this attribute. Any other comes from a step.
        if isinstance(error, KeyboardInterrupt) or hasattr(error, "ray_terminate_msg"):
            raise
        if is_full(request.store.root, error):
            return {"failure": "", "disk_full": socket.gethostname()}
        if isinstance(error, GecStudyError):
            return {"failure": str(error)}
        summary = f"{type(error).__name__} on node {socket.gethostname()}: {error}"
        return {"failure": with_traceback(summary, error)}
    return {"failure": ""}


def failure_of(result: dict[str, Any]) -> str:
    """A full disk is no trial's fault, so it stops the study and fails none."""
    if node := result.get("disk_full"):
        raise DiskFull.on(node)
    return result["failure"]
