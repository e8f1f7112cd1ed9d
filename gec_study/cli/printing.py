"""Tables in a terminal. Nothing in them is read as markup or as a control sequence."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from gec_study.reports.exhibits import Table
from gec_study.reports.formats import spans
from gec_study.reports.text import one_line

LOG_WIDTH = 200


def say(text: str = "") -> None:
    print(one_line(text))


def print_table(table: Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = LOG_WIDTH
    groups = [group for group, _ in spans(table) if group]
    # One heading goes in the title; several go above the first of their columns.
    say(table.title + (f": {groups[0]}" if len(groups) == 1 else ""))
    grid, previous = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), ""
    for (group, name), numeric in zip(table.headings, table.numeric, strict=True):
        above = group.partition(" (")[0] if len(groups) > 1 and group != previous else ""
        heading = "\n".join(map(one_line, filter(None, [above, name])))
        grid.add_column(heading, justify="right" if numeric else "left", overflow="fold")
        previous = group
    for row in table.texts:
        grid.add_row(*map(one_line, row))
    console.print(grid)
    for note in [*(["Sets: " + "; ".join(groups) + "."] if len(groups) > 1 else []), *table.notes]:
        say(note)
    say()
