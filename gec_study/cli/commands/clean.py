"""`gec-study clean`."""

from typing import Annotated

from typer import Option

from gec_study.cli.commands.report import HomeFolder
from gec_study.cli.terminal import size_text
from gec_study.errors import GecStudyError


def clean(
    home: HomeFolder = None,
    yes: Annotated[bool, Option("--yes", help="Remove without asking.")] = False,
) -> None:
    """List what no study needs, and remove it if you agree."""
    from gec_study.cli.printing import say
    from gec_study.home.home import Home
    from gec_study.upkeep.clean import Cleaning

    cleaning = Cleaning(Home.at(home))
    for doubt in cleaning.doubts:
        say(f"Every step is kept, because {doubt}.")
    if cleaning.doubts:
        say("A study lists its steps whenever it is run. A finished one trains nothing then.")
    if not cleaning.leftovers:
        say("There is nothing to remove.")
        return
    for leftover in cleaning.leftovers:
        say(f"{size_text(leftover.size):>9}  {leftover.what}")
    total = size_text(sum(leftover.size for leftover in cleaning.leftovers))
    if not yes and not _agrees(f"Remove these {total} for good? [y/N] "):
        say("Nothing is removed.")
        return
    cleaning.remove()
    say(f"Removed {total}.")


def _agrees(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes")
    except EOFError:
        print()
        raise GecStudyError("No answer came, so nothing is removed. Pass --yes.") from None
