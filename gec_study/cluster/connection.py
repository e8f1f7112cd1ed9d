"""Starts a Ray of our own on loopback, or joins the user's cluster."""

import logging
import os
import socket
import tempfile
from pathlib import Path

from gec_study.cluster.capacity import NodeSize
from gec_study.errors import GecStudyError

# Otherwise glibc gives each batch's memory back to the kernel, and training on a CPU spends a
# tenth of its time on page faults. It reads these when a worker starts.
MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20)}
# Ray would lower its workers' priority by 15, and any other program would then starve a study.
WORKER_VARIABLES = MALLOC | {"RAY_worker_niceness": "0"}
# Tune's workers have an environment of their own, so any that Ray starts in advance stay idle.
NO_PRESTART = {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}


def cluster_address(asked: str | None) -> str | None:
    """None means a Ray of our own."""
    address = asked or os.environ.get("RAY_ADDRESS") or _running_head()
    return None if address == "local" else address


def join(address: str) -> None:
    if address.startswith(("http://", "https://")):
        raise GecStudyError(
            f"{address} is a dashboard, which takes jobs only. Use `ray job submit`, or give "
            "--address the head's host and port, such as head:6379."
        )
    import ray

    # A job's own variables are in our environment, and Ray refuses to be given one twice.
    variables = {name: value for name, value in WORKER_VARIABLES.items() if name not in os.environ}
    try:
        _probe_address(address)
        ray.init(
            address,
            runtime_env={"env_vars": variables},
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
    except ray.exceptions.AuthenticationError as error:
        raise GecStudyError(f"The Ray cluster at {address} does not let us in. {error}") from None
    except (OSError, ValueError) as error:
        raise GecStudyError(
            f"No Ray cluster answers at {address} ({error}). Start it, or correct --address."
        ) from None


def start_embedded(machine: NodeSize) -> None:
    # Read on import. Without it Ray listens on the LAN address.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    for name, value in (WORKER_VARIABLES | NO_PRESTART).items():
        os.environ.setdefault(name, value)
    import ray
    from ray._private import node, ray_constants, services, utils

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
    # One machine needs no autoscaler, log forwarding or metrics, and each takes seconds to start.
    node.Node.start_monitor = node.Node.start_log_monitor = lambda _: None
    utils.get_dashboard_dependency_error = lambda: ImportError("not wanted")
    ray.init(
        address="local",
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        num_cpus=int(machine.cpus),
        num_gpus=int(machine.gpus),
        # Only steps' settings pass through Ray. Their results are files.
        object_store_memory=100 * 2**20,
        logging_level=logging.ERROR,
        log_to_driver=False,
    )


def _running_head() -> str | None:
    """The cluster that `ray start` or `ray up` began on this node, if it still answers."""
    temporary = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    try:
        address = (Path(temporary) / "ray" / "ray_current_cluster").read_text("ascii").strip()
        _probe_address(address)
    except (OSError, ValueError):
        return None
    return address or None


def _probe_address(address: str) -> None:
    """Ray itself goes on trying a closed port for many minutes."""
    host, _, port = address.rpartition(":")
    if port.isdigit() and "://" not in host:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
