"""Tells work that kills its worker from work that has only been unlucky."""

from gec_study.home.filesystem import DiskFull, is_full
from gec_study.runner.tasks import RETRIES
from gec_study.runner.worker import Order
from gec_study.training.curves import read_points


class Deaths:
    """A count starts again when the work has come further than ever, or a node was lost."""

    def __init__(self) -> None:
        self._counts: dict[str, tuple[tuple[int, ...], int]] = {}

    def failure(self, order: Order) -> str:
        """Count one death. Empty if the order should be given again."""
        if is_full(order.store.root):
            raise DiskFull.on()
        key, reached = order.steps[-1].key, (_lost_nodes(), *_progress(order))
        furthest, count = self._counts.get(key, (reached, 0))
        count = 1 if reached > furthest else count + 1
        self._counts[key] = max(reached, furthest), count
        if count <= RETRIES:
            return ""
        return f"Its worker died {count} times at one place. It may have run out of memory."


def _progress(order: Order) -> tuple[int, int]:
    missing = [step for step in order.steps if not order.store.has(step)]
    points = read_points(order.store.partial_path(missing[0])) if missing else []
    return len(order.steps) - len(missing), points[-1]["update"] if points else 0


def _lost_nodes() -> int:
    import ray

    return sum(not node["Alive"] for node in ray.nodes())
