"""What a report holds, in order. To add a table or figure, write an analysis and list it here."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from gec_study.errors import GecStudyError
from gec_study.reports import budgets
from gec_study.reports.analyses import (
    appendix,
    balance,
    best_points,
    corrections,
    cost,
    datasets,
    differences,
    gains,
    gold_types,
    groups,
    joint_diagram,
    models,
    overview,
    per_type,
    precision_recall,
    pseudo_data,
    search,
    sweeps,
    thresholds,
    trust,
)
from gec_study.reports.exhibits import Analysis, Exhibit, Plot, Table
from gec_study.reports.omissions import omissions
from gec_study.reports.style import figure_style
from gec_study.study.results import StudyResults

SECTIONS: dict[str, list[Analysis]] = {
    "Search": [
        best_points.best_points,
        best_points.front,
        search.history,
        search.surface,
        search.importance,
        search.expected_best,
        gains.gains,
        sweeps.sweeps,
        thresholds.thresholds,
    ],
    "Results": [
        overview.main_results,
        overview.members,
        differences.overall,
        groups.by_group,
        precision_recall.precision_recall,
        balance.balance,
        cost.cost,
        cost.logged_values,
    ],
    "Error types": [
        per_type.per_type_table,
        per_type.per_type_bars,
        per_type.per_type_heat_map,
        differences.by_type,
        gold_types.recall_by_gold_type,
        trust.trust,
    ],
    "Data": [datasets.datasets, pseudo_data.edit_pairs, pseudo_data.combinations],
    "Corrections": [corrections.coincidence, corrections.case_studies],
    "Models": [
        joint_diagram.joint_diagram,
        budgets.training_budgets,
        models.training_curves,
        models.confidence,
    ],
    "All runs": [overview.trials],
    "Appendix": [appendix.appendix],
}


@dataclass
class Section:
    """`gaps` say what a fault kept from being made, and `omitted` what the study cannot show."""

    title: str
    exhibits: list[Exhibit] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)

    @property
    def tables(self) -> list[Table]:
        return [each for each in self.exhibits if isinstance(each, Table)]

    @property
    def plots(self) -> list[Plot]:
        return [each for each in self.exhibits if isinstance(each, Plot)]


def make_section(title: str, analyses: Iterable[Analysis], study: StudyResults) -> Section:
    section = Section(title)
    for analysis in analyses:
        try:
            with figure_style():
                made = list(analysis(study))
        except GecStudyError as error:
            section.gaps.append(f"Left out: {analysis.__name__.replace('_', ' ')}. {error}")
        else:
            section.exhibits += [e for e in made if not isinstance(e, Table) or e.rows]
    return section


def make_sections(study: StudyResults) -> list[Section]:
    return with_omissions(study, [make_section(t, each, study) for t, each in SECTIONS.items()])


def with_omissions(study: StudyResults, found: list[Section]) -> list[Section]:
    """Those of all the sections that have something to show or to say."""
    sections = {section.title: section for section in found}
    made = {exhibit.name for section in found for exhibit in section.exhibits}
    for title, reason in omissions(study, made):
        if not sections[title].gaps:  # a fault has said why already
            sections[title].omitted.append(reason)
    return [each for each in sections.values() if each.exhibits or each.gaps or each.omitted]
