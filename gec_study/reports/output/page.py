"""The report as one page that needs no other file and no network."""

from base64 import b64encode
from collections import Counter
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from gec_study.errors import GecStudyError
from gec_study.reports import sentences
from gec_study.reports.contents import Section
from gec_study.reports.exhibits import Plot
from gec_study.reports.text import set_label
from gec_study.reports.verdict import best_trial, cautions
from gec_study.study.results import StudyResults

MOST_SENTENCES = 5000


def render_page(study: StudyResults, verdict: str, sections: list[Section]) -> str:
    templates = Environment(
        loader=PackageLoader("gec_study.reports.output"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests["plot"] = lambda exhibit: isinstance(exhibit, Plot)
    templates.filters |= {
        "png": lambda plot: b64encode(plot.image("png")).decode(),
        "output_pieces": sentences.output_pieces,
        "gold_pieces": sentences.gold_pieces,
    }
    bases = (
        r.basis for system in study.systems for found in system.results.values() for r in found
    )
    return templates.get_template("report.html").render(
        study=study,
        verdict=verdict,
        remarks=list(filter(None, [best_trial(study), *cautions(study)])),
        sections=sections,
        explorer=_explorer(study),
        bases=sorted(set(map(str, bases))),
    )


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
        "types": Counter(name for each in shown for name in each.types).most_common(),
    }
