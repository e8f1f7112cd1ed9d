"""Runs one Ray node, as `ray.cluster_utils` does: python worker_node.py ADDRESS CPUS GPUS.

`ray start` joins no cluster under the setting that keeps Ray on loopback.
"""

import signal
import sys

import ray
from ray._private.node import Node
from ray._private.parameter import RayParams

if __name__ == "__main__":
    address, cpus, gpus = sys.argv[1:]
    ports = ["node_manager_port", "min_worker_port", "max_worker_port"]
    settings = RayParams(
        gcs_address="127.0.0.1:6379",
        node_ip_address=address,
        num_cpus=int(cpus),
        num_gpus=int(gpus),
        object_store_memory=80_000_000,
        include_log_monitor=False,
        dashboard_agent_listen_port=0,
        **dict.fromkeys(ports, 0),
    )
    node = Node(settings, head=False)
    ray._private.services.wait_for_node(node.gcs_address, node.plasma_store_socket_name)
    print("joined", flush=True)
    while True:
        signal.pause()
