"""Tables in a terminal. Nothing in them is read as markup or as a control sequence."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from gec_study.reports.exhibits import Table
from gec_study.reports.text import one_line

LOG_WIDTH = 200


def say(text: str = "") -> None:
    print(one_line(text))


def print_table(table: Table) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = LOG_WIDTH
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    previous = ""
    for (group, name), numeric in zip(table.headings, table.numeric, strict=True):
        # A terminal has no room for a heading's remarks, which follow the table.
        above = group.partition(" (")[0] if group != previous else ""
        heading = "\n".join(map(one_line, filter(None, [above, name])))
        grid.add_column(heading, justify="right" if numeric else "left", overflow="fold")
        previous = group
    for row in table.texts:
        grid.add_row(*map(one_line, row))
    say(table.title)
    console.print(grid)
    in_full = "; ".join(group for group, _ in table.spans if " (" in group)
    for note in filter(None, [in_full and f"{in_full}.", *table.notes]):
        say(note)
    say()
