"""The details of an experiment that venues ask for, such as ACL's Responsible NLP checklist."""

from collections import Counter
from collections.abc import Iterator

from gec_study.reports.exhibits import Row, Table
from gec_study.reports.selection import compared
from gec_study.reports.text import counted
from gec_study.study.entry import BEFORE_FINE_TUNING, DEV
from gec_study.study.results import IMPORTED, StudyResults
from gec_study.study.space import show
from gec_study.study.study import SPACE

UNRECORDED = "not recorded; running the study again records it, and trains nothing"
SAMPLERS = {"tpe": "Optuna's TPE", "random": "random search", "grid": "grid search"}


def appendix(study: StudyResults) -> Iterator[Table]:
    if study.kind == IMPORTED:
        return
    items = _search(study) if study.kind == "search" else _conditions(study)
    items |= _models(study) | _work(study)
    for each in study.datasets:
        unit = "pair" if each.split == "train" else "sentence"
        items[f"Data: {each.name} ({each.split})"] = counted(each.sentences, unit)
    for system in compared(study):
        for split in filter(system.on, system.results):
            if not split.startswith(BEFORE_FINE_TUNING):
                basis = system.basis(split)
                items[f"Scorer: {basis.gold} ({basis.metric})"] = basis.signature
    items["Software"] = ", ".join(f"{name} {value}" for name, value in study.provenance.items())
    rows: list[Row] = [{"item": item, "detail": detail} for item, detail in items.items() if detail]
    notes = ["Compute adds up the wall-clock time of every step, also of those that others share."]
    yield Table("appendix", "Experimental details", rows, notes)


def _search(study: StudyResults) -> dict[str, str]:
    design, trials = study.design, study.having("trial")
    space = (
        f"{n.removeprefix(SPACE)}: {each}" for n, each in design.items() if n.startswith(SPACE)
    )
    states = Counter(trial.state for trial in trials)
    items = {
        "Search space": "; ".join(space) or UNRECORDED,
        "Changes of the space": "; ".join(
            f"{each.name} was {each.before} before trial {each.first_trial}"
            for each in study.space_changes
        ),
        "Sampler": SAMPLERS.get(sampler := design.get("sampler", UNRECORDED), sampler),
        "Trials": f"{len(trials):,} ({', '.join(f'{n:,} {state}' for state, n in states.items())})",
    }
    if "prune_after" in design:
        rule = design.get("pruner", "the median rule")
        items["Pruning"] = f"{rule}, from epoch {design['prune_after']}"
    return items | {"Choice of the winner": _choice(study)}


def _choice(study: StudyResults) -> str:
    if (winner := study.named(study.winner)) is None or not winner.on(DEV):
        return "There is no winner yet."
    basis, criteria = winner.basis(DEV), study.criteria
    goals = " and ".join(criteria.objectives) or str(basis.measure)
    said = f"Trials were ranked by {goals} on {basis.gold}"
    said += f", among those with {' and '.join(criteria.constraints)}" * bool(criteria.constraints)
    if finalists := study.having("finalist"):
        said += (
            f". The best {len(finalists)} were trained again on fresh seeds, and ranked by those"
        )
    said += f". The winner is {winner.origin or winner.name} ({show(winner.point)})."
    tested = counted(len(study.tested_winners), "winner")
    return said + f" {tested} of this search had test scores." * bool(study.tests)


def _conditions(study: StudyResults) -> dict[str, str]:
    names = "; ".join(each.name for each in study.having("condition"))
    choice = "Every condition is reported, and the verdict is on the one that is best on dev."
    return {"Conditions": names, "Choice of the winner": choice}


def _models(study: StudyResults) -> dict[str, str]:
    def by_value(values: dict[str, str]) -> str:
        known = {name: value for name, value in values.items() if value}
        if len(set(known.values())) == 1 and len(known) == len(values):
            return next(iter(known.values()))
        return "; ".join(f"{name}: {value}" for name, value in known.items())

    shown = [*study.having("trial")[:1], *compared(study)]
    seeds = {
        "trials" if each.role == "trial" else each.name: ", ".join(
            str(s) for s in each.runs if s is not None
        )
        for each in shown
    }
    sizes = {
        each.name: f"{each.cost['parameters']:,.0f}" if "parameters" in each.cost else ""
        for each in compared(study)
    }
    chosen = {name for each in shown for tried in each.tried for name in tried[0]["settings"]}
    return {
        "Seeds": by_value(seeds),
        "Parameters": by_value(sizes),
        "Chosen on dev for each model": ", ".join(sorted(chosen)),
    }


def _work(study: StudyResults) -> dict[str, str]:
    def duration(seconds: float) -> str:
        return f"{seconds / 3600:,.1f} hours" if seconds >= 3600 else f"{seconds / 60:.1f} minutes"

    each = "; ".join(f"{name}: {duration(seconds)}" for name, seconds in study.compute.items())
    total = duration(sum(study.compute.values())) if study.compute else UNRECORDED
    return {"Hardware": each or UNRECORDED, "Total compute": total}
