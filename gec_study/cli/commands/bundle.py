"""`gec-study bundle` and `gec-study verify`, and `gec-study import` of a bundle."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from gec_study.cli.commands.report import HomeFolder
from gec_study.errors import GecStudyError

if TYPE_CHECKING:
    from gec_study.bundles.verifying import Verification

DIFFERS, INCOMPLETE = 1, 3
MOST_NAMED = 4
STATED = (
    "No output can prove these, so they are only the authors' word: the settings, costs and curves "
    "of the runs, the decoding settings that they tried, and that the code made these outputs."
)


def bundle(
    study: Annotated[str, Argument(help="Its full name.")],
    out: Annotated[Path, Option("--out", "-o", help="The bundle, FILE.zip.")],
    home: HomeFolder = None,
    edits_only: Annotated[
        bool, Option("--edits-only", help="Store each output's edits, and not its sentences.")
    ] = False,
    weights: Annotated[
        bool, Option("--weights", help="Add a checkpoint of each system in the main table.")
    ] = False,
) -> None:
    """Write a study's code, settings, outputs and report as one file that others can verify."""
    if out.suffix.lower() != ".zip":
        raise GecStudyError(f"--out names the bundle, and {out} is none. End it with .zip.")
    from gec_study.bundles.writing import write_bundle
    from gec_study.cli.printing import say
    from gec_study.home.home import Home

    repeated = write_bundle(study, Home.at(home), out, edits_only=edits_only, weights=weights)
    say(f"Bundle: {out} ({out.stat().st_size / 1e6:,.1f} MB)")
    if repeated:
        say(
            f"Its outputs repeat most of the sources of {', '.join(repeated)}. If a licence "
            "forbids passing those on, bundle it with --edits-only."
        )


def verify(
    file: Annotated[Path, Argument(help="A bundle, FILE.zip.")],
    gold: Annotated[
        list[str] | None,
        Option(help="Your copy of a set that has no name: a file, or SOURCE,REFERENCE,…"),
    ] = None,
    redraw: Annotated[
        Path | None, Option(help="Write the report that was made again into this folder.")
    ] = None,
) -> None:
    """Score a bundle's outputs again, and recompute its report. It runs none of the bundle's code.

    It exits with 0 if all agrees, 1 if anything differs, and 3 if something could not be checked.
    """
    from gec_study.bundles.report import FOLDER
    from gec_study.cli.printing import say
    from gec_study.reports.output.files import write_files
    from gec_study.reports.text import counted

    found = _verified(file, [_paths(each) for each in gold or ()])
    if redraw and found.files:
        write_files({name.removeprefix(FOLDER): each for name, each in found.files.items()}, redraw)
    say(f"Scored {counted(len(found.scores), 'output')} again.")
    if not found.unchecked:
        say(f"Made the report again, and {counted(len(found.agreeing), 'file')} of it agree.")
    say(STATED)
    if found.differences:
        say(f"FAILED: {found.study.name} differs in {counted(len(found.differences), 'place')}.")
        raise Exit(DIFFERS)
    if found.unchecked:
        say(
            f"INCOMPLETE: nothing that was checked differs, but {found.study.name} is not verified."
        )
        raise Exit(INCOMPLETE)
    say(f"VERIFIED: every score, table, interval and verdict of {found.study.name} agrees.")


def import_bundle(file: Path, owner: str, gold: list[Path], home: Path | None) -> None:
    """Its scores are made again here, since comparisons need each sentence's counts."""
    from gec_study.bundles.importing import import_bundle
    from gec_study.cli.printing import say
    from gec_study.home.home import Home

    found = _verified(file, [gold] * bool(gold))
    if found.differences or not found.scores:
        why = (
            "differs from its outputs" if found.differences else "has no score that can be checked"
        )
        raise GecStudyError(f"{file} {why}, so nothing is imported.")
    name, again = import_bundle(found, owner, Home.at(home))
    say(f"This home holds it already, as {name}." if again else f"Imported as the study {name}.")
    if len(found.scores) < len(found.contents.outputs):
        say("The scores that were not checked are left out. Import it again to add them.")


def _verified(file: Path, gold: list[list[Path]]) -> "Verification":
    from gec_study.bundles import container, verifying
    from gec_study.cli.printing import say

    if missing := [path for paths in gold for path in paths if not path.is_file()]:
        raise GecStudyError(f"There is no file {missing[0]}. Check the path.")
    with container.opened(file) as opened:
        found = verifying.verify(opened, gold)
    for difference in found.differences:
        say(f"Differs: {difference}.")
    for reason, names in found.unchecked.items():
        more = f", and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
        say(f"Not checked: {'; '.join(names[:MOST_NAMED])}{more}, because {reason.rstrip('.')}.")
    return found


def _paths(given: str) -> list[Path]:
    return [Path(given)] if Path(given).is_file() else list(map(Path, given.split(",")))
