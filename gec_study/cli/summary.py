"""What a study prints and logs when it ends."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory

from gec_study.cli.notebook import in_notebook
from gec_study.cli.printing import print_table, say
from gec_study.cli.results import print_verdict, report_path, show_inline
from gec_study.corpora.lines import write_text
from gec_study.home.filesystem import explaining_full_disk
from gec_study.home.home import Home
from gec_study.home.servers import LOCAL_UI
from gec_study.reports.analyses.overview import main_results, trials
from gec_study.reports.contents import Section, make_sections
from gec_study.reports.exhibits import Table
from gec_study.reports.output.formats import as_csv
from gec_study.reports.output.page import render_page
from gec_study.reports.verdict import verdict
from gec_study.study.results import StudyResults
from gec_study.tracking.client import log_folder, ui_address
from gec_study.tracking.models.logged import log_winner
from gec_study.tracking.reader import read_study
from gec_study.tracking.ui_view import VIEW, mark_absent_settings, save_view

MOST_ROWS = 30
REASONS = {"failure": "failed:", "why pruned": "was pruned."}


def conclude(study: str, home: Home) -> None:
    results = read_study(study, home)
    said = verdict(results)
    if not in_notebook():
        _print_results(results)
    with explaining_full_disk(home.root):
        sections = make_sections(results)
        if in_notebook():
            show_inline(results, sections)
        page, path = render_page(results, said, sections), report_path(study, home)
        write_text(path, page)
        _log(results, page, sections, home)
        save_view(results, home)
        mark_absent_settings(results, home)
        model = log_winner(results, home)
    where = f"--home {quote(str(home.root))} -- {quote(study)}"
    say()
    say(f"Report: {path}")
    say("For a paper (PDF, LaTeX, CSV):")
    say(f"  {_program('gec-study')} report {where}")
    if model:
        say(f"To correct a text with its best model ({model} in MLflow):")
        say(f"  {_program('gec-study')} correct {where} FILE")
    for line in mlflow_directions(results, home):
        say(line)
    say()


def mlflow_directions(study: StudyResults, home: Home) -> list[str]:
    # Without the workflow, the sidebar is the one for language-model traces.
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    page = f"#/experiments/{study.experiment_id}/runs?{query}"
    if not (command := mlflow_command(home)):
        return [f"In MLflow: {ui_address(home)}/{page}"]
    return ["In MLflow:", f"  {command}", f"  {LOCAL_UI}/{page}"]


def mlflow_command(home: Home) -> str:
    """What starts MLflow's pages. Empty if they are on a server."""
    if home.tracking_uri.startswith(("http://", "https://")):
        return ""
    # Another database's address may hold a password, so the shell fills it in.
    own = home.tracking_uri == home.own_tracking_uri
    store = quote(home.tracking_uri) if own else '"$MLFLOW_TRACKING_URI"'
    return f"MLFLOW_DISABLE_TELEMETRY=true {_program('mlflow')} ui --backend-store-uri {store}"


def _print_results(study: StudyResults) -> None:
    say()
    for table in trials(study):
        if study.kind == "search" or any(s.state != "finished" for s in study.systems):
            print_table(_brief(table))
    for table in main_results(study):
        print_table(table)
    print_verdict(study)


def _brief(table: Table) -> Table:
    """The first rows, with the reasons for failure and pruning under them, where they have room."""
    rows = [{c: cell for c, cell in row.items() if c not in REASONS} for row in table.rows]
    failures = [
        f"{row['run']} {said} {row[column]}"
        for column, said in REASONS.items()
        for row in table.rows
        if column in row
    ]
    notes = [*table.notes, *failures[:MOST_ROWS]]
    if len(rows) > MOST_ROWS:
        notes.append(f"The report has the other {len(rows) - MOST_ROWS} rows.")
    return replace(table, rows=rows[:MOST_ROWS], notes=notes)


def _log(study: StudyResults, page: str, sections: list[Section], home: Home) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_text(folder / "report.html", page)
        for table in trials(study):
            write_text(folder / "trials.csv", as_csv(table))
        for plot in (each for section in sections for each in section.plots):
            (folder / f"{plot.name}.png").write_bytes(plot.image("png"))
        log_folder(folder, study.run_id, home)


def _program(name: str) -> str:
    """`make demo` does not activate its environment, so a bare name may not be found."""
    beside = Path(sys.executable).with_name(name)
    return quote(str(beside)) if beside.exists() and shutil.which(name) != str(beside) else name
