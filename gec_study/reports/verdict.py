"""The one sentence that a study ends in, and what qualifies it."""

from gec_study.errors import GecStudyError
from gec_study.reports import contrast
from gec_study.reports.budgets import unfair_budgets
from gec_study.reports.degenerate import output_warnings
from gec_study.reports.selection import (
    baseline_and_best,
    comparable,
    finished_trials,
    leading_trials,
    overall_score,
)
from gec_study.reports.space_cautions import space_cautions
from gec_study.reports.text import counted, p_text, score_label
from gec_study.scoring.significance import Difference
from gec_study.study.entry import DEV
from gec_study.study.results import BEA_TEST, IMPORTED, StudyResults, SystemResults
from gec_study.study.space import show

MOST_TIES_NAMED, FEWEST_TO_TEST = 3, 6


def verdict(study: StudyResults) -> str:
    if study.kind == IMPORTED:
        return "There is no verdict: imported systems have no baseline."
    if not (pair := baseline_and_best(study)):
        if finished_trials(study)[0] and (bounds := " and ".join(study.criteria.constraints)):
            return f"There is no verdict: no trial has {bounds}{_so_far(study)}."
        unit = "trial" if study.kind == "search" else "condition to set against the baseline"
        return f"There is no verdict: no {unit} has been scored{_so_far(study)}."
    tested = bool(study.tests) and all(system.on(study.tests[0]) for system in pair)
    split = study.tests[0] if tested else DEV
    best, subject = pair[-1], _subject(study, pair[-1])
    if len(pair) == 1:
        lack = "its baseline has no score" if best.baseline else "there is no baseline"
        label = score_label(split, best.basis(split))
        clauses = [f"{subject} scores {overall_score(best, split)} {label}, but {lack}"]
    else:
        clauses = _against_baseline(study, subject, pair[0], best, split)
    if not tested:
        why = "the test scores are not in" if study.tests else "the study names no test set"
        clauses.append(f"{why}, so this rests on dev, which made the choice, and is optimistic")
    return "; ".join(clauses) + "."


def cautions(study: StudyResults) -> list[str]:
    said = [f"These runs are {study.owner}'s, imported from a bundle."] * bool(study.owner)
    if study.state != "finished":
        state = {"running": "is still running", "stopped": "was stopped"}.get(study.state, "failed")
        said.append(f"The study {state}, so these results are not final.")
    if study.kind == "search" and study.tests:
        count = len(study.tested_winners)
        names = f" ({'; '.join(study.tested_winners)})" if count else ""
        more = " Each further look makes the test score more optimistic." if count > 1 else ""
        said.append(f"Winners scored on the test set: {count}{names}.{more}")
    tried = {show(trial.point) for trial in study.having("trial")}
    if len(tried) < study.grid_size:
        said.append(f"Only {len(tried):,} of the grid's {study.grid_size:,} points have run.")
    said += space_cautions(study)
    if study.deleted:
        said.append(
            f"Deleted in MLflow, and so left out: {'; '.join(study.deleted)}. Running the study "
            "again writes them back, and trains nothing."
        )
    if failed := [system for system in study.systems if system.state == "failed"]:
        said.append(f"{counted(len(failed), 'run')} failed.")
    said += output_warnings(study, study.systems) + unfair_budgets(study)
    if pruned := [system for system in study.systems if system.state == "pruned"]:
        said.append(f"Pruning stopped {counted(len(pruned), 'trial')}: a slow starter may be lost.")
    if BEA_TEST in study.tests and not any(BEA_TEST in each.results for each in study.systems):
        said.append("BEA-test has no scores yet: `gec-study submissions` lists the zips to send.")
    bases = {found[0].basis for system in study.systems for found in system.results.values()}
    if any(basis.says("synthetic") for basis in bases):
        said.append("The practice corpus is synthetic: its scores say nothing of learners' text.")
    return said


def best_trial(study: StudyResults) -> str:
    """The search's own best, which is higher than a repeat is likely to be. Empty if none."""
    if not (trials := leading_trials(study)):
        return ""
    best = trials[0]
    ties = _ties(best, trials)
    said = f"Best point: {show(best.point)} ({best.name}){ties}, {overall_score(best, DEV)}"
    said += f" {score_label(DEV, best.basis(DEV))}"
    said += "".join(f", {name} {value:,.2f}" for name, value in best.values.items())
    baseline = study.named(best.baseline)
    if baseline and baseline.on(DEV) and baseline.basis(DEV) == best.basis(DEV):
        said += f", against {overall_score(baseline, DEV)} for {baseline.name}"
    return f"{said}."


def _so_far(study: StudyResults) -> str:
    return " so far" if study.state in ("running", "stopped") else ""


def _ties(best: SystemResults, systems: list[SystemResults]) -> str:
    """Those whose dev score a table prints as that of `best`."""
    tied = [s.name for s in systems if s is not best and _printed(s) == _printed(best)]
    names = "; ".join(tied) if len(tied) <= MOST_TIES_NAMED else counted(len(tied), "other")
    return f" (tied with {names})" if tied else ""


def _named(system: SystemResults) -> str:
    """In quotation marks if its own commas would blur where it ends."""
    return f"“{system.name}”" if "," in system.name else system.name


def _printed(system: SystemResults) -> float:
    return round(system.shown_mean(DEV), 2)


def _subject(study: StudyResults, best: SystemResults) -> str:
    if study.kind != "search":
        return _best_condition(study, best)
    name = f"{best.origin or best.name} ({show(best.point)})"
    if best.name == study.winner:
        return f"The winner, {name}{' on fresh seeds' * (best.role == 'finalist')},"
    name += _ties(best, finished_trials(study)[0])
    if study.winner_is_lost:
        return f"The winner, {study.winner}, has a deleted run. The best remaining trial, {name},"
    if study.state == "finished" and study.criteria.constraints:
        return f"No finalist kept the constraints on fresh seeds. The best trial, {name},"
    return f"The best trial so far, {name},"


def _best_condition(study: StudyResults, best: SystemResults) -> str:
    """Names whatever has a higher dev score in the tables, so that "best" agrees with them."""
    scored = [each for each in study.having("condition", "ensemble") if each.on(DEV)]
    alike = comparable([best, *(each for each in scored if each.role == "condition")], DEV)[0][1:]
    higher = [each for each in scored if _printed(each) > _printed(best)]
    asides = {
        "ensembles": any(each.role == "ensemble" for each in higher),
        "those scored differently": any(e.role == "condition" and e not in alike for e in higher),
    }
    apart = " and ".join(name for name, applies in asides.items() if applies)
    where = f"on dev{_so_far(study)}{f' apart from {apart}' if apart else ''}"
    top = max(alike, key=_printed)
    if _printed(top) == _printed(best):
        return f"The best condition {where}, {_named(best)}{_ties(best, alike)},"
    name = f"{_named(best)}{_ties(best, alike)}"
    return (
        f"The baseline, {_named(top)}, is the best condition {where}. The best other one, {name},"
    )


def _against_baseline(
    study: StudyResults, subject: str, baseline: SystemResults, best: SystemResults, split: str
) -> list[str]:
    if baseline.basis(split) != best.basis(split):
        return [f"{subject} cannot be compared with its baseline: their gold or signature differs"]
    other = "the baseline" if study.kind == "search" else f"the baseline, {_named(baseline)},"
    label = score_label(split, best.basis(split))
    scores = f"{best.shown_mean(split):.2f} against {baseline.shown_mean(split):.2f} {label}"
    if best.is_same_as(baseline):
        score = f"{overall_score(best, split)} {label}"
        return [f"{subject} is the same system as {other.rstrip(',')}, and scores {score}"]
    try:
        found, family = _row_of_differences(study, baseline, best, split)
    except GecStudyError:
        return [f"{subject} scores {scores}", "the sentences' scores cannot be read for a test"]
    factor = best.basis(split).measure.factor
    gap, low, high = (factor * each for each in (found.difference, *found.interval))
    if found.differing == 0 and not gap:
        return [f"{subject} has the same counts as {other} on every sentence: {scores}"]
    if found.is_untestable:
        size = len(contrast.sentence_scores(study, best, split)[0].sentences)
        why = "the set is too small to test" if size < FEWEST_TO_TEST else "that is too few to test"
        few = f"they differ on {found.differing} of {counted(size, 'sentence')}, and {why}"
        return [f"{subject} is {gap:+.2f} points from {other.rstrip(',')}: {scores}", few]
    if not contrast.is_significant(found):
        claim = f"does not differ significantly from {other} at {gap:+.2f} points"
    else:
        claim = f"{'beats' if gap > 0 else 'loses to'} {other} by {abs(gap):.2f} points"
    sureness = f"95% interval {low:+.2f} to {high:+.2f}, {p_text(found.p_value)}"
    if family > 1:
        sureness = f"uncorrected {sureness} after Holm's correction for {family} comparisons"
    seeds = f"this counts the spread over {len(best.on(split))} seeds"
    noise = seeds if found.counts_training_noise else contrast.ONE_SEED
    return [f"{subject} {claim}: {scores}, {sureness}", noise]


def _row_of_differences(
    study: StudyResults, baseline: SystemResults, best: SystemResults, split: str
) -> tuple[Difference, int]:
    """The comparison as the table of differences has it, and how many were corrected with it."""
    for family in contrast.families(study, split):
        if (baseline, best) in family:
            return contrast.corrected(study, family, split)[family.index((baseline, best))], len(
                family
            )
    return contrast.overall(study, baseline, best, split), 1
