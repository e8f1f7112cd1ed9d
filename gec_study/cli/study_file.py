"""Starts studies: from a file's command line by `main`, and from Python by `run`."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from shlex import quote
from typing import Annotated, Any, Literal
from warnings import warn

import typer
from typer import Option

from gec_study.cli.notebook import in_notebook
from gec_study.cli.terminal import explain_uncaught_errors, plain_messages
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.study.study import Comparison, Study

Defined = Study | Comparison | Sequence[Study | Comparison]
Define = Callable[[str], Defined]
HomeFolder = Annotated[
    Path | None, Option("--home", help="Where studies are kept. Default: ./study-home.")
]
Trials = Annotated[int | None, Option(help="How many trials in all. More extends a search.")]

explain_uncaught_errors()


def main(define: Define, arguments: Sequence[str] | None = None) -> None:
    """Run the study, or studies, that `define(preset)` returns, as the command line asks."""
    if in_notebook():  # the kernel's arguments are not ours, and it must not exit
        study_app(define)(args=list(arguments or ()), standalone_mode=False)
        return
    with plain_messages():
        study_app(define)(args=arguments)


def study_app(define: Define) -> typer.Typer:
    """Its options are the keywords of `run`."""

    def command(**options: Any) -> None:
        _launch(define, **options)

    _, *options = inspect.signature(run).parameters.values()
    command.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    command.__annotations__ = {option.name: option.annotation for option in options}
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command(help=getattr(define, "__globals__", {}).get("__doc__"))(command)
    return app


def run(
    study: Define | Defined,
    *,
    preset: Annotated[str | None, Option(help="practice (the default), cpu, gpu or paper.")] = None,
    home: HomeFolder = None,
    name: Annotated[str | None, Option(help="Start another study under this name.")] = None,
    trials: Trials = None,
    seeds: Annotated[int | None, Option(help="Train on seeds 1 to N.")] = None,
    start_from: Annotated[
        str | None, Option(help="Try the best points of this study of the home first.")
    ] = None,
    device: Annotated[
        Literal["auto", "cpu", "cuda"], Option(help="auto takes GPUs if there are any.")
    ] = "auto",
    gpus_per_trial: Annotated[
        float | None, Option(help="A part of a GPU, one, or several on one node.")
    ] = None,
    share_gpus: Annotated[
        bool, Option("--share-gpus", help="Put as many trials on a GPU as its memory holds.")
    ] = False,
    cpus_per_trial: Annotated[int, Option(help="Threads for each trial.")] = 1,
    address: Annotated[str | None, Option(help="A Ray cluster to join.")] = None,
    wait_for_nodes: Annotated[
        bool, Option("--wait-for-nodes", help="Wait if no node can hold a trial yet.")
    ] = False,
    time_budget: Annotated[
        str | None, Option(help="Stop cleanly after this long: 90s, 45m, 12h or 2d.")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run each failed trial's point again.")
    ] = False,
    plan: Annotated[
        bool, Option("--plan", help="List the steps and estimate their time; train nothing.")
    ] = False,
    source_version: Annotated[
        str | None, Option(help="For a copied file: what `gec-study source-version` printed.")
    ] = None,
) -> Any:
    """Run or continue a study, and return its `Results`. The keywords are a study file's options.

    `study` is a Study, a Comparison, a list of them, or a function of the preset that returns
    such. A list gives a list, and `plan=True` gives None. Only a function's studies get the preset
    added to their names. A failure raises GecStudyError, and an interrupt KeyboardInterrupt.
    """
    options = dict(locals())
    from gec_study.cli.results import open_study

    names, place = _launch(options.pop("study"), **options)
    found = [open_study(each, place) for each in names]
    return found if len(found) > 1 or isinstance(study, Sequence) else next(iter(found), None)


def _launch(given: Define | Defined, **options: Any) -> tuple[list[str], Path]:
    """Gives the names of the studies that have run, and their home."""
    from gec_study.cli.plan import show_plan
    from gec_study.cli.running import beside_other_revisions, lasting_home, run_studies, seconds_in
    from gec_study.cluster.cluster import Resources
    from gec_study.home.home import Home
    from gec_study.tracking.source_version import SourceVersion

    preset = options["preset"] or ("practice" if callable(given) else "")
    if preset and not callable(given):
        raise GecStudyError("A preset is for a function that defines a study. Leave it out.")
    overrides = {name: options[name] for name in ("name", "trials", "seeds", "start_from")}
    studies = adjusted(given(preset) if callable(given) else given, preset, **overrides)
    resources = Resources(**{each.name: options[each.name] for each in fields(Resources)})
    home, retry_failed = Home.at(lasting_home(options["home"])), options["retry_failed"]
    if options["plan"]:
        # A plan is often made on another machine than the run.
        for_gpu = resources.device == "auto" and preset in ("gpu", "paper")
        device = "cuda" if for_gpu else resources.device
        for study in studies:
            show_plan(beside_other_revisions(study, home), home, device, retry_failed)
        return [], home.root
    version = options["source_version"]
    source = SourceVersion.decoded(version) if version else None
    budget = seconds_in(options["time_budget"])
    defining = {"preset": preset or None} | overrides
    flags = (
        f"--{n.replace('_', '-')} {quote(str(v))}" for n, v in defining.items() if v is not None
    )
    begun = run_studies(studies, home, resources, budget, retry_failed, source, " ".join(flags))
    return begun, home.root


def adjusted(
    defined: Defined,
    preset: str,
    *,
    name: str | None = None,
    trials: int | None = None,
    seeds: int | None = None,
    start_from: str | None = None,
) -> list[Study | Comparison]:
    """The studies under their full names, with what the command line overrides."""
    studies = list(defined) if isinstance(defined, Sequence) else [defined]
    if not studies or not all(hasattr(study, "seed_list") for study in studies):
        raise GecStudyError(
            "The function given to main() or run() must return a Study or a Comparison."
        )
    result = []
    for study in studies:
        if name is not None:
            study = study.but(name=name if len(studies) == 1 else f"{name}-{study.name}")
        for setting, value in {"trials": trials, "start_from": start_from}.items():
            if value is not None and study.search:
                study = study.but(**{setting: value})
            elif value is not None:
                ignored = f"--{setting.replace('_', '-')} is ignored"
                warn(f"{study.name} runs all its conditions: {ignored}.", GecStudyWarning, 1)
        if seeds is not None:
            study = study.but(seeds=seeds)
        result.append(study.but(name=f"{study.name}-{preset}") if preset else study)
    return result
