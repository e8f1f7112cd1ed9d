"""Where trials run: a Ray of our own on loopback, or the user's cluster."""

import logging
import os
import signal
import socket
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gec_study.errors import GecStudyError
from gec_study.settings import Settings

if TYPE_CHECKING:
    from gec_study.engine.home import Home
    from gec_study.engine.watcher import Listener
    from gec_study.steps.step import Step


@dataclass(frozen=True, kw_only=True)
class Resources(Settings):
    device: str = "auto"
    gpus_per_trial: float | None = None
    cpus_per_trial: int = 1
    address: str | None = None

    def __post_init__(self) -> None:
        self._expect_one_of("device", ("auto", "cpu", "cuda"))
        self._expect_whole("cpus_per_trial")
        if self.gpus_per_trial is not None:
            self._expect_within("gpus_per_trial", "(0, 1]" if self.device == "cuda" else "[0, 1]")


class Cluster:
    """Our own Ray starts only when there is something to build."""

    def __init__(self, resources: Resources) -> None:
        self._asked = resources
        self.address = resources.address or os.environ.get("RAY_ADDRESS") or _running_head()
        self.cpus = resources.cpus_per_trial
        self._started = False

    @cached_property
    def gpus(self) -> float:
        if self._asked.gpus_per_trial is not None:
            return self._asked.gpus_per_trial
        device = self._asked.device
        return float(device == "cuda" or (device == "auto" and self._capacity("GPU") > 0))

    @property
    def device(self) -> str:
        """Never "auto": a trial that was given a GPU must not fall back to the CPU."""
        return "cuda" if self.gpus and self._asked.device != "cpu" else "cpu"

    @property
    def processes(self) -> int:
        """How many a training spreads over: one for each of a trial's GPUs."""
        return max(1, int(self.gpus))

    @property
    def slots(self) -> int:
        """How many trials fit at once."""
        by_cpu = self._capacity("CPU") // self.cpus
        return max(1, int(min(by_cpu, self._capacity("GPU") / self.gpus) if self.gpus else by_cpu))

    def check(self) -> None:
        """Ray would wait for ever for a resource that is not there."""
        where = f"The cluster at {self.address}" if self.address else "This machine"
        if self.gpus and not self._capacity("GPU"):
            raise GecStudyError(
                f"{where} has no GPU that can be used, but trials ask for one. Check the driver "
                "and that torch is a CUDA build, or run with --device cpu and no --gpus-per-trial."
            )
        if self.cpus > self._capacity("CPU"):
            raise GecStudyError(
                f"{where} has {self._capacity('CPU'):g} CPUs. Lower --cpus-per-trial."
            )

    def check_nodes(self, home: "Home", steps: list["Step"], listener: "Listener") -> None:
        """Refuse a node that could not build `steps` in `home`. Our own Ray has no other node."""

    def start(self) -> None:
        if not self._started:
            self._started = True
            on_sigterm = signal.getsignal(signal.SIGTERM)
            if self.address:
                _join(self.address)
            else:
                _start_embedded(self._local)
            # Ray's own handler would exit before the runs are marked.
            if callable(on_sigterm):
                signal.signal(signal.SIGTERM, on_sigterm)

    def stop(self) -> None:
        if self._started:
            import ray

            ray.shutdown()
            self._started = False

    def _capacity(self, resource: str) -> float:
        if not self.address:
            return self._local[resource]
        import ray

        self.start()
        return ray.cluster_resources().get(resource, 0)

    @cached_property
    def _local(self) -> dict[str, int]:
        cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        if self._asked.device == "cpu" and not self._asked.gpus_per_trial:
            return {"CPU": cpus or 1, "GPU": 0}
        import torch

        return {"CPU": cpus or 1, "GPU": torch.cuda.device_count()}


def _running_head() -> str | None:
    """The cluster that `ray start` or `ray up` began on this node, if it still answers."""
    temporary = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    try:
        address = (Path(temporary) / "ray" / "ray_current_cluster").read_text("ascii").strip()
        host, port = address.rsplit(":", 1)
        socket.create_connection((host, int(port)), timeout=2).close()
    except (OSError, ValueError):
        return None
    return address


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise GecStudyError(
            f"No Ray cluster answers at {address}: {error} Start it, or correct --address."
        ) from None


def _start_embedded(capacity: dict[str, int]) -> None:
    # Read on import. Without it Ray listens on the LAN address.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Workers inherit these. Otherwise glibc gives each batch's memory back to the kernel, and
    # training on a CPU spends a tenth of its time on page faults.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * 2**20))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(256 * 2**20))
    import ray
    from ray._private import ray_constants, services

    # Ray's dashboard process asks cloud metadata addresses where it runs, even with the dashboard
    # and usage statistics off. No public setting keeps it from starting.
    if not hasattr(services, "start_api_server") or not hasattr(
        ray_constants, "ENABLE_RAY_CLUSTER"
    ):
        raise GecStudyError(
            f"gec-study cannot keep Ray {ray.__version__} off the network. "
            "Install the Ray that it requires, or pass --address to use a cluster of your own."
        )
    services.start_api_server = lambda *_, **__: (None, None)
    ray_constants.ENABLE_RAY_CLUSTER = False  # in case the user imported Ray first
    ray.init(
        address="local",
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        num_cpus=capacity["CPU"],
        num_gpus=capacity["GPU"],
        # Only steps' settings pass through Ray. Their results are files.
        object_store_memory=100 * 2**20,
        logging_level=logging.ERROR,
        log_to_driver=False,
    )
