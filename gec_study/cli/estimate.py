"""The last lines of `--plan`: how long the rest will take, and what cannot be told."""

from collections import Counter
from statistics import median

from gec_study.cli.terminal import time_text
from gec_study.home.manifests import StoredSteps
from gec_study.steps.step import Step
from gec_study.steps.store import Store
from gec_study.steps.train import Train
from gec_study.training.curves import read_points
from gec_study.upkeep.pace import Pace


def estimate(work: list[tuple[Step, float]], store: Store, device: str) -> list[str]:
    """`work` has each step that is to be built, and how many steps it stands for."""
    if not work:
        return ["Time: nothing is left to build."]
    pace = Pace(StoredSteps(store).built(), device)
    known: list[list[float]] = []
    unknown: Counter[str] = Counter()
    for step, weight in work:
        if seconds := pace.seconds(step):
            known.append([each * weight * _share_left(step, store) for each in seconds])
        else:
            unknown[type(step).__name__] += weight  # type: ignore[assignment]
    where = "" if pace.device == "auto" else f" on {pace.device}"
    lacking = ", ".join(f"{count:,.0f} {kind}" for kind, count in unknown.most_common())
    # Without the trainings, the sum of the rest would only mislead.
    trainings = sum(weight for step, weight in work if isinstance(step, Train))
    if not known or (trainings and unknown["Train"] >= trainings - 1e-6):
        return [f"Time: no estimate. This home has built no step like these{where}: {lacking}."]
    low, usual, high = (time_text(sum(map(pick, known))) for pick in (min, median, max))
    spread = "" if low == high else f" ({low} to {high} at the fastest and slowest pace seen)"
    lines = [
        f"Time: {'more than' if unknown else 'about'} {usual}{where}{spread}, for one step at a "
        "time. Trials that run at once divide it."
    ]
    if unknown:
        lines.append(f"Not counted, as this home has built no step like them: {lacking}.")
    if any(isinstance(step, Train) and step.recipe.patience for step, _ in work):
        lines.append("Every epoch is counted, though a training with patience may stop sooner.")
    return lines


def _share_left(step: Step, store: Store) -> float:
    points = read_points(store.partial_path(step))
    return 1 - points[-1]["values"]["train/progress"] if points else 1
