"""`gec-study leaderboard`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from gec_study.cli.commands.report import HomeFolder
from gec_study.errors import GecStudyError

FORMATS = (".html", ".csv", ".tex", ".md")


def leaderboard(
    on: Annotated[str, Option(help="A named set, or the name of your own gold file.")],
    home: HomeFolder = None,
    metric: Annotated[str | None, Option(help="Only the scores by this metric.")] = None,
    sort: Annotated[str | None, Option(help="Sort by an error type, such as VERB:SVA.")] = None,
    top: Annotated[
        int | None, Option(min=0, help="How many rows, 0 for all. Default: 30, or all in a file.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write FILE.html, .csv, .tex or .md.")] = None,
) -> None:
    """Rank the runs of all studies on one set, and test each against the best."""
    if out and (suffix := out.suffix.lower()) not in FORMATS:
        raise GecStudyError(f"End --out with one of {', '.join(FORMATS)}.")
    from gec_study.cli.printing import print_table, say
    from gec_study.corpora.lines import write_text
    from gec_study.home.home import Home
    from gec_study.ranking.rankings import rankings
    from gec_study.ranking.tables import as_frame, as_page, as_tables

    found = rankings(on, Home.at(home), metric, sort, _progress)
    tables = as_tables(found, sort, (0 if out else 30) if top is None else top)
    if out is None:
        for table in tables:
            print_table(table)
        return
    if suffix == ".html":
        text = as_page(on, tables)
    elif suffix == ".tex":
        from gec_study.reports.output.latex import as_latex

        text = "\n".join(as_latex(table, on) for table in tables)
    else:
        from gec_study.reports.output.formats import as_markdown, frame_as_csv

        as_csv = suffix == ".csv"
        text = (
            frame_as_csv(as_frame(found, sort)) if as_csv else "\n".join(map(as_markdown, tables))
        )
    write_text(out, text)
    say(f"Leaderboard: {out}")


def _progress(done: int, total: int) -> None:
    if done:
        print(f"Testing against the best, once: {done:,} of {total:,} runs.", file=sys.stderr)
