"""`gec-study data`: find, fetch, describe, prepare and export corpora."""

from typer import Typer

from gec_study.cli.commands.data import export, seed, sets, stats, submission

app = Typer(help="Find, fetch, describe, prepare and export corpora.", no_args_is_help=True)
app.command("list")(sets.list_sets)
app.command()(sets.get)
app.command()(stats.stats)
app.command()(seed.seed)
app.command()(export.export)
app.command()(submission.submission)
