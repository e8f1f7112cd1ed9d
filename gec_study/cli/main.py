"""Lists the commands."""

import typer

from gec_study.cli import compare, correct, data, demo, export, housekeeping, outside, report, score
from gec_study.cli.terminal import plain_messages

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
app.command()(report.report)
app.command("import")(outside.import_)
app.command()(outside.attach)
app.command()(correct.correct)
app.command()(export.export)
app.command()(export.register)
app.command()(housekeeping.status)
app.command()(housekeeping.clean)
app.add_typer(data.app, name="data")


def main() -> None:
    with plain_messages():
        app(prog_name="gec-study")
