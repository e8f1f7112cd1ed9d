"""Retries work whose worker died, up to RETRIES times at the same point."""

from gec_study.home.filesystem import DiskFull, is_full
from gec_study.runner.worker import BuildRequest
from gec_study.training.curves import read_points

RETRIES = 3


class CrashCounter:
    """A count starts again when the work has come further than before, or a node was lost."""

    def __init__(self) -> None:
        self._counts: dict[str, tuple[tuple[int, ...], int]] = {}

    def failure(self, request: BuildRequest) -> str:
        """Count one dead worker. Empty if the request should be sent again."""
        if is_full(request.store.root):
            raise DiskFull.on()
        key, reached = request.steps[-1].key, (_lost_nodes(), *_progress(request))
        furthest, count = self._counts.get(key, (reached, 0))
        count = 1 if reached > furthest else count + 1
        self._counts[key] = max(reached, furthest), count
        if count <= RETRIES:
            return ""
        return f"Its worker died {count} times without progress. It may have run out of memory."


def _progress(request: BuildRequest) -> tuple[int, int]:
    missing = [step for step in request.steps if not request.store.has(step)]
    points = read_points(request.store.partial_path(missing[0])) if missing else []
    return len(request.steps) - len(missing), points[-1]["update"] if points else 0


def _lost_nodes() -> int:
    import ray

    return sum(not node["Alive"] for node in ray.nodes())
