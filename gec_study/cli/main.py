"""Lists the commands."""

import typer

from gec_study.cli.commands import (
    bea_test,
    bundle,
    clean,
    combine,
    compare,
    correct,
    data,
    demo,
    explain,
    export,
    import_scores,
    leaderboard,
    report,
    score,
    search,
    source_version,
    status,
)
from gec_study.cli.terminal import explain_uncaught_errors, plain_messages

app = typer.Typer(
    help="Studies and scores for grammatical error correction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(demo.new)
app.command()(score.score)
app.command()(score.annotate)
app.command()(compare.compare)
app.command()(combine.combine)
app.command()(report.report)
app.command()(leaderboard.leaderboard)
app.command()(explain.explain)
app.command()(bundle.bundle)
app.command()(bundle.verify)
app.command("import")(import_scores.import_)
app.command()(bea_test.submissions)
app.command()(bea_test.attach)
app.command()(correct.correct)
app.command()(export.export)
app.command()(export.register)
app.command()(status.status)
app.command()(clean.clean)
app.command()(source_version.source_version)
app.add_typer(data.app, name="data")
app.add_typer(search.app, name="search")


def main() -> None:
    explain_uncaught_errors()
    with plain_messages():
        app(prog_name="gec-study")
