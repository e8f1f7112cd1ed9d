"""How far a text is corrected, on standard error: a bar, or in a log a line now and then."""

import sys
import time
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from gec_study.correcting.correction import Correction

LOG_EVERY = 60.0


def with_progress(corrections: Iterable[Correction], size: int) -> Iterator[Correction]:
    """`size` is the input's in bytes, or 0 if it is not known."""
    # Where the text itself appears in the terminal, it is the progress.
    watched = sys.stdout.isatty() or (not size and sys.stdin.isatty())
    bar = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=watched or not sys.stderr.isatty(),
    )
    task, done, words, edits = bar.add_task("", total=size or None), 0, 0, 0
    said, logged = "0 words, 0 edits", time.monotonic()
    with bar:
        for correction in corrections:
            done += len(correction.source.encode())
            words, edits = words + len(correction.source.split()), edits + len(correction.edits)
            said = f"{words:,} word{'s' * (words != 1)}, {edits:,} edit{'s' * (edits != 1)}"
            bar.update(task, completed=done, description=said)
            if bar.disable and not watched and time.monotonic() - logged >= LOG_EVERY:
                logged = time.monotonic()
                print(f"{said}{f' ({done / size:.0%})' if size else ''}", file=sys.stderr)
            yield correction
    if not watched:
        print(f"Done: {said}.", file=sys.stderr)
