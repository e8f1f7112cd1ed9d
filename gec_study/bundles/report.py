"""The report that a bundle holds. It quotes no sentence, since those would hold the gold."""

import platform
from importlib import metadata

from gec_study.reports.analyses import corrections
from gec_study.reports.contents import SECTIONS, make_section, with_omissions
from gec_study.reports.frame import tidy
from gec_study.reports.output.files import paper_files
from gec_study.reports.output.formats import frame_as_csv
from gec_study.reports.output.page import render_page
from gec_study.reports.style import font_families
from gec_study.reports.verdict import verdict
from gec_study.study.results import StudyResults

FOLDER = "report/"
PAGE, VERDICT = f"{FOLDER}report.html", f"{FOLDER}verdict.txt"
ANALYSES = {
    title: [each for each in analyses if each is not corrections.case_studies]
    for title, analyses in SECTIONS.items()
}


def report_files(study: StudyResults) -> dict[str, bytes]:
    made = [make_section(title, analyses, study) for title, analyses in ANALYSES.items()]
    sections = with_omissions(study, made)
    for section in sections:
        section.omitted[:] = [each for each in section.omitted if "case studies" not in each]
    exhibits = [each for section in sections for each in section.exhibits]
    # A PDF's bytes depend on the system's zlib, so another machine could not check them.
    files = paper_files(exhibits, study.name, ["png"])
    files["results.csv"] = frame_as_csv(tidy(study)).encode()
    said = verdict(study)
    page = render_page(study, said, sections, with_sentences=False)
    named = {f"{FOLDER}{name}": each for name, each in files.items()}
    return named | {PAGE: page.encode(), VERDICT: f"{said}\n".encode()}


def drawing_versions() -> dict[str, str]:
    """With other versions of these, a picture of the same numbers may have other bytes."""
    libraries = {name: metadata.version(name) for name in ("gec-study", "matplotlib", "pillow")}
    return libraries | {"fonts": " and ".join(font_families()), "processor": platform.machine()}
