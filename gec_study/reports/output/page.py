"""The report as one page that needs no other file and no network."""

import re
from collections import Counter
from typing import Any

from gec_study.errors import GecStudyError
from gec_study.home.servers import LOCAL_UI
from gec_study.reports import sentences
from gec_study.reports.contents import Section
from gec_study.reports.exhibits import MINUS, Exhibit, Plot
from gec_study.reports.output.environment import page_templates
from gec_study.reports.selection import row_name
from gec_study.reports.text import set_label
from gec_study.reports.verdict import best_trial, cautions
from gec_study.study.results import StudyResults

MOST_SENTENCES = 5000


def render_page(
    study: StudyResults, verdict: str, sections: list[Section], with_sentences: bool = True
) -> str:
    templates = page_templates()
    templates.filters |= {
        "sort_by_kind": _sort_by_kind,
        "output_pieces": sentences.output_pieces,
        "gold_pieces": sentences.gold_pieces,
    }
    bases = (
        r.basis for system in study.systems for found in system.results.values() for r in found
    )
    return templates.get_template("report.html").render(
        study=study,
        verdict=re.sub(r"(?<= )-(?=\d)", MINUS, verdict),
        remarks=list(filter(None, [best_trial(study), *cautions(study)])),
        sections=sections,
        explorer=_explorer(study) if with_sentences else None,
        run_links=_run_links(study),
        local_ui=study.mlflow_url == LOCAL_UI,
        bases=sorted(set(map(str, bases))),
    )


def _run_links(study: StudyResults) -> dict[str, str]:
    """By each name that a table may give a system. An imported one yields to the study's own."""
    return {
        name: f"{study.mlflow_url}/#/runs/{system.run_id}"
        for system in reversed(study.systems)
        for name in (system.name, row_name(study, system))
        if study.mlflow_url
    }


def _sort_by_kind(exhibits: list[Exhibit], tables_first: bool) -> list[Exhibit]:
    return sorted(exhibits, key=lambda exhibit: isinstance(exhibit, Plot) == tables_first)


def _explorer(study: StudyResults) -> dict[str, Any] | None:
    if (pair := sentences.edited_pair(study)) is None:
        return None
    a, b, split = pair
    try:
        found = sentences.differences(study, a, b, split)
    except GecStudyError:
        return None  # the sections say which artifact is missing
    shown = found[:MOST_SENTENCES]
    return {
        "names": [a.name, b.name],
        "set": set_label(split, a.basis(split)),
        "several_seeds": max(len(a.on(split)), len(b.on(split))) > 1,
        "count": len(found),
        "differences": shown,
        "types": dict(Counter(name for each in shown for name in each.types).most_common()),
    }
