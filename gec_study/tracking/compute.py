"""How much work a whole study took, and on what, for its parent run."""

from collections import defaultdict

from gec_study.home.journal import Journal
from gec_study.home.manifests import PARTIAL, StoredSteps, seconds_taken
from gec_study.steps.store import Store
from gec_study.training.curves import read_points


def compute_facts(journal: Journal, store: Store) -> dict[str, object]:
    """Seconds by hardware. A step counts once, and a pruned or failed training as far as it ran."""
    stored = StoredSteps(store)
    seconds: dict[str, float] = defaultdict(float)
    for key in sorted({key for entry in journal.entries.values() for key in entry.steps}):
        if manifest := stored.manifest(key):
            seconds[manifest.get("hardware") or manifest["device"]] += seconds_taken(manifest)
        elif times := [point["time"] for point in read_points(store.root / f"{key}{PARTIAL}")]:
            seconds["pruned or failed trainings"] += max(times) - min(times)
    return {"compute": {name: round(spent, 1) for name, spent in seconds.items()}}
