"""`gec-study explain`."""

from typing import Annotated

from typer import Argument

from gec_study.cli.commands.report import HomeFolder


def explain(
    run: Annotated[
        str, Argument(help="STUDY/RUN, an MLflow run's id, or a study for its best run.")
    ],
    home: HomeFolder = None,
) -> None:
    """Show the steps, data, code and hardware behind a score, and whether any has changed since."""
    from gec_study.cli.printing import say
    from gec_study.errors import GecStudyError
    from gec_study.home.home import Home
    from gec_study.home.manifests import StoredSteps
    from gec_study.lineage.explanation import explanation
    from gec_study.lineage.origin import RunOrigin
    from gec_study.reports.selection import best_system
    from gec_study.tracking.client import existing_store
    from gec_study.tracking.lookup import Finder
    from gec_study.tracking.reader import read_study, study_names

    place = Home.at(home)
    if run not in study_names(place):
        study, system = Finder(place).find(run)
    elif best := best_system(study := read_study(run, place)):
        system = best
    else:
        raise GecStudyError(f"{run} has no best run yet. Name one, as {run}/RUN.")
    (seed, run_id), *others = system.runs.items()
    title = f"{study.name}/{system.name}" + f", seed {seed}" * (seed is not None)
    results = [each for found in system.results.values() for each in found if each.run_id == run_id]
    with existing_store(place) as client:
        origin = RunOrigin.of(run_id, client, StoredSteps(place.store))
    for line in explanation(title, study, results, origin, place):
        say(line)
    if others:
        seeds = ", ".join(str(other) for other, _ in others)
        say(f"Its other seeds are {seeds}. Name one as '{study.name}/{system.name}, seed N'.")
