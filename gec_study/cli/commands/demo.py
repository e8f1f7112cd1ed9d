"""`gec-study demo` and `gec-study new`."""

import runpy
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gec_study.errors import GecStudyError

if TYPE_CHECKING:
    from gec_study.steps.evaluate import Score
    from gec_study.study.study import Comparison, Study

PACKAGE = Path(__file__).resolve().parents[2]
DEMONSTRATED = ("mask_ratio_and_kl.py", "back_translation.py")


def demo(
    home: Annotated[Path, Option(help="Where to keep it.")] = Path("demo-home"),
    trials: Annotated[int | None, Option(help="How many trials the search gets.")] = None,
) -> None:
    """Run both papers' studies on the synthetic practice corpus. Needs no download."""
    from gec_study.cli.running import run_studies
    from gec_study.cli.study_file import adjusted
    from gec_study.cluster.cluster import Resources
    from gec_study.home.home import Home
    from gec_study.scoring.built_in import as_metric

    search, comparison = (_defined(name) for name in DEMONSTRATED)
    studies = [*adjusted(search, "practice", trials=trials), *adjusted(comparison, "practice")]
    try:
        as_metric("errant").identity()
    except GecStudyError as error:
        print(f"{error}\nThe demo goes on with the plain annotator, which has no linguistic types.")
        studies = [_scored_plainly(study) for study in studies]
    run_studies(studies, Home.at(home), Resources(), options="--preset practice")


def new(
    name: Annotated[str, Argument(help="The study's name; NAME.py is written.")],
    own_trainer: Annotated[
        bool, Option("--own-trainer", help="Tune a training script of your own.")
    ] = False,
) -> None:
    """Write a study file to start from."""
    path = Path(name if name.endswith(".py") else f"{name}.py")
    if path.exists():
        raise GecStudyError(f"{path} exists already. Choose another name, or remove it first.")
    from gec_study.corpora.lines import write_text

    source = "new_trainer_study.py.txt" if own_trainer else "new_study.py.txt"
    template = Path(__file__).with_name(source).read_text(encoding="utf-8")
    write_text(path, template.replace("STUDY_NAME", repr(path.stem.replace("_", "-"))))
    print(f"Wrote {path}. Try it with:\n  python {quote(str(path))} --plan")


def _defined(name: str) -> "Study | Comparison":
    # A wheel carries copies beside the package; a checkout has studies/ itself.
    installed = PACKAGE.parent / "gec_study_demo"
    folder = installed if installed.is_dir() else PACKAGE.parent / "studies"
    return runpy.run_path(str(folder / name))["define"]("practice")


def _scored_plainly(study: "Study | Comparison") -> "Study | Comparison":
    def plainly(trial: Callable[..., "Score"]) -> Callable[..., "Score"]:
        @wraps(trial)
        def scored(**point: Any) -> "Score":
            return trial(**point).but(metric="plain")

        return scored

    # Another name, so that the demo can run again with ERRANT once its model is installed.
    study = study.but(name=f"{study.name}-plain")
    return study.with_functions(plainly)
