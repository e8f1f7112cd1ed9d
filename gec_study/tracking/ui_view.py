"""A saved view of MLflow's runs table, which otherwise opens as one folded row with no scores."""

import json
from typing import Any

from gec_study.home.home import Home
from gec_study.study.entry import DEV
from gec_study.study.results import StudyResults
from gec_study.tracking.client import PREFIX, existing_store

VIEW = "scores"


def save_view(study: StudyResults, home: Home) -> None:
    """Runs by their dev score, beside their settings, with a chart for each dimension.

    The state is the one that the UI's "Save as new view" writes; MLflow has no API for it.
    """
    keys = {
        split: f"{split}/{found[0].basis.metric if found[0].total is None else 'f05'}"
        for system in study.systems
        for split, found in system.results.items()
    }
    score = keys.get(DEV, f"{DEV}/f05")
    shown = [score, *(keys[test] for test in study.tests if test in keys)]
    columns = [f"metrics.`{key}`" for key in shown] + [f"params.`{a.name}`" for a in study.axes]
    state = {
        # One lucky seed must not head the list, so only the means over seeds are in it.
        "searchFilter": " and ".join(f"tags.`{PREFIX}role` != '{r}'" for r in ("seed", "shared")),
        "orderByKey": f"metrics.`{score}`",
        "orderByAsc": False,
        "selectedColumns": columns,
        "runsHiddenMode": "SHOW_ALL",
        # Or the UI sorts this section in among its own, one for each group of metrics.
        "isAccordionReordered": True,
        "compareRunSections": [{"uuid": VIEW, "name": "Scores", "display": True}],
        "compareRunCharts": [
            chart | {"uuid": f"{VIEW}-{number}", "metricSectionId": VIEW, "runsCountToCompare": 100}
            for number, chart in enumerate(_charts(study, score))
        ],
    }
    view = {"name": "Scores", "createdAt": 0, "state": json.dumps(state)}
    with existing_store(home) as client:
        tag = f"mlflow.sharedViewState.{VIEW}"
        client.set_experiment_tag(study.experiment_id, tag, json.dumps(view))


def _charts(study: StudyResults, score: str) -> list[dict[str, Any]]:
    up = {"key": score, "type": "METRIC"}
    scatter = [
        {"type": "SCATTER", "xaxis": {"key": axis.name, "type": "PARAM"}, "yaxis": up}
        for axis in study.axes[:8]  # a tag's length is limited
    ]
    return [*scatter, {"type": "BAR", "metricKey": score}]
