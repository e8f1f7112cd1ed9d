"""What runs inside a Ray worker."""

import errno
import socket
import traceback
from dataclasses import dataclass, field
from typing import Any

from gec_study.errors import GecStudyError
from gec_study.steps.step import Step
from gec_study.steps.store import Store


@dataclass(frozen=True)
class Order:
    steps: list[Step] = field(repr=False)
    store: Store = field(repr=False)
    device: str
    threads: int
    processes: int = 1


def carry_out(order: Order) -> dict[str, Any]:
    """Errors come back as text, so that Ray tries again only when a process has died."""
    try:
        if any(step.uses_gpu for step in order.steps):
            import torch

            torch.set_num_threads(order.threads)
        for step in order.steps:
            order.store.build(step, order.device, processes=order.processes)
    except GecStudyError as error:
        return {"failure": str(error)}
    except Exception as error:
        # safetensors reports a full disk in an error of its own.
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if full or "No space left on device" in str(error):
            return {"failure": "", "disk_full": socket.gethostname()}
        summary = f"{type(error).__name__} on node {socket.gethostname()}: {error}"
        return {"failure": f"{summary}\n\n{traceback.format_exc(limit=-8)}"}
    return {"failure": ""}


def failure_of(result: dict[str, Any]) -> str:
    """A full disk is no trial's fault, so it stops the study and fails none."""
    if node := result.get("disk_full"):
        raise GecStudyError(
            f"The disk is full on node {node}. Nothing is damaged: free some space "
            "and run the same command to continue."
        )
    return result["failure"]


def tune_trial(config: dict[str, Any]) -> dict[str, Any]:
    return carry_out(config["order"])
