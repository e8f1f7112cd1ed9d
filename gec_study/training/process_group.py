"""Several processes of one node that share every update of a training.

Gradients are summed once, after the backward passes. DistributedDataParallel would sum them
during one, and so hang when a process has no share or has to redo its share in smaller passes.
"""

import itertools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import torch
import torch.distributed as distributed
from torch import Tensor

from gec_study.errors import GecStudyError
from gec_study.user_code.sending import send_by_value

Result = TypeVar("Result")
ATTEMPTS = 4
TENSORS_AT_A_TIME = 32


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process writes files."""
        return self.rank == 0

    def sum(self, tensor: Tensor) -> Tensor:
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def sum_gradients(self, parameters: Iterable[Tensor]) -> None:
        """A weight that no process has a gradient for gets none, and so no weight decay."""
        if self.size == 1:
            return
        tensors = list(parameters)
        counts = torch.tensor(
            [float(t.grad is not None) for t in tensors], device=tensors[0].device
        )
        tensors = list(itertools.compress(tensors, self.sum(counts).tolist()))
        for start in range(0, len(tensors), TENSORS_AT_A_TIME):
            group = tensors[start : start + TENSORS_AT_A_TIME]
            own = [torch.zeros_like(each) if each.grad is None else each.grad for each in group]
            summed = self.sum(torch.cat([gradient.flatten() for gradient in own]))
            for each, part in zip(group, summed.split([t.numel() for t in group]), strict=True):
                each.grad = part.view_as(each)


def run_in_group(
    lead: Callable[[ProcessGroup], Result],
    follow: Callable[[ProcessGroup], object],
    size: int,
    device: str,
) -> Result:
    """Run `lead` here and `follow` in `size` − 1 new processes. Both must be able to resume."""
    if size == 1:
        return lead(ProcessGroup())
    if device == "cuda" and torch.cuda.device_count() < size:
        raise GecStudyError(
            f"A training was given {size} processes, but sees {torch.cuda.device_count()} GPUs."
        )
    for _ in range(ATTEMPTS):
        with TemporaryDirectory() as folder, _followers(follow, size, device, folder) as followers:
            try:
                with _joined(ProcessGroup(0, size), device, folder) as processes:
                    return lead(processes)
            except RuntimeError:
                if not _one_was_killed(followers, folder):
                    raise
    raise GecStudyError(f"A process of this training was killed {ATTEMPTS} times.")


def _one_was_killed(followers: list[subprocess.Popen[bytes]], folder: str) -> bool:
    """Raises a follower's own error, of which the leader has seen only a closed connection."""
    with suppress(subprocess.TimeoutExpired):
        for follower in followers:
            follower.wait(timeout=20)
    for message in Path(folder).glob("*.error"):
        raise GecStudyError(message.read_text(encoding="utf-8"))
    return any((follower.poll() or 0) < 0 for follower in followers)


@contextmanager
def _joined(processes: ProcessGroup, device: str, folder: str) -> Iterator[ProcessGroup]:
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = loopback
    # By default NCCL's watchdog aborts this process when a peer dies. A blocking wait raises.
    os.environ.update(TORCH_NCCL_BLOCKING_WAIT="1", TORCH_NCCL_ASYNC_ERROR_HANDLING="0")
    if device == "cuda":
        torch.cuda.set_device(processes.rank)
    distributed.init_process_group(
        "nccl" if device == "cuda" else "gloo",
        store=distributed.FileStore(f"{folder}/rendezvous", processes.size),
        rank=processes.rank,
        world_size=processes.size,
    )
    try:
        yield processes
    finally:
        distributed.destroy_process_group()


@contextmanager
def _followers(
    follow: Callable[[ProcessGroup], object], size: int, device: str, folder: str
) -> Iterator[list[subprocess.Popen[bytes]]]:
    import cloudpickle  # a study file may define its own objective

    send_by_value(cloudpickle)
    threads = torch.get_num_threads()
    torch.set_num_threads(each := max(1, threads // size))
    Path(folder, "job").write_bytes(cloudpickle.dumps(follow))
    program = f"from {__name__} import _follow; _follow()"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    followers = []
    try:
        for rank in range(1, size):
            command = [sys.executable, "-c", program, *map(str, (rank, size, each, device, folder))]
            followers.append(subprocess.Popen(command, stdin=subprocess.PIPE, env=environment))
        yield followers
    finally:
        torch.set_num_threads(threads)
        for follower in followers:
            follower.kill()
            follower.communicate()


def _follow() -> None:
    rank, size, threads, device, folder = sys.argv[1:]

    def end_with_the_leader() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_the_leader, daemon=True).start()
    torch.set_num_threads(int(threads))
    with _joined(ProcessGroup(int(rank), int(size)), device, folder) as processes:
        try:
            pickle.loads(Path(folder, "job").read_bytes())(processes)
        except GecStudyError as error:
            Path(folder, f"{rank}.error").write_text(str(error), encoding="utf-8")
