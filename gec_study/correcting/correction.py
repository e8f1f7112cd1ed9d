"""What correcting a text gives back."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class TextEdit:
    """`source[start:end]`, which is `original`, becomes `correction`."""

    start: int
    end: int
    original: str
    correction: str
    type: str


@dataclass(frozen=True)
class Correction:
    """The edits are in order and never overlap."""

    source: str
    edits: tuple[TextEdit, ...]

    @property
    def text(self) -> str:
        return marked(self, lambda edit: edit.correction)

    def __str__(self) -> str:
        return self.text


def marked(correction: Correction, show: Callable[[TextEdit], str]) -> str:
    """The source, with `show(edit)` in the place of each edit."""
    pieces, done = [], 0
    for edit in correction.edits:
        pieces += [correction.source[done : edit.start], show(edit)]
        done = edit.end
    return "".join([*pieces, correction.source[done:]])
