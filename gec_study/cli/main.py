"""Lists the commands."""

import typer

from gec_study.cli.terminal import plain_messages

app = typer.Typer(
    help="Studies and scores for grammatical error correction.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    with plain_messages():
        app(prog_name="gec-study")
