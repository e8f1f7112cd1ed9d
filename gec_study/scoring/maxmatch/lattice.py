"""MaxMatch's lattice: all cheapest alignments at substitution cost 1, with all at cost 2."""

from collections.abc import Iterator
from dataclasses import dataclass

from gec_study.scoring.annotation.alignment import cheapest_steps, equal_tokens

# Two nodes, by number. It stands for the edit that turns the source tokens between them into the
# hypothesis tokens between them.
Arc = tuple[int, int]


@dataclass(frozen=True)
class Graph:
    """Nodes are cells (i, j), numbered in sorted order, so every step leads to a higher number.

    `steps[node]` lists (next node, 1 if the step keeps a token, how many of the two costs take it).
    """

    source: list[str]
    target: list[str]
    cells: list[tuple[int, int]]
    rows: list[dict[int, int]]  # rows[i][j] is the number of cell (i, j)
    steps: list[list[tuple[int, int, int]]]

    def arcs_spelling(self, start: int, end: int, correction: str) -> Iterator[Arc]:
        """The pairs of nodes that would stand for this edit, whether or not steps join them."""
        tokens = correction.split()
        for j, node in self.rows[start].items():
            if j + len(tokens) in self.rows[end] and self.target[j : j + len(tokens)] == tokens:
                yield node, self.rows[end][j + len(tokens)]


class Lattice:
    def __init__(self, source: list[str], target: list[str]) -> None:
        self._source, self._target = source, target
        self._equal = equal_tokens(source, target)
        costs = (cheapest_steps(self._equal, len(target), cost) for cost in (1, 2))
        self._rows = list(zip(*costs, strict=True))
        self._cells = [a[0] | a[1] | a[2] | b[0] | b[1] | b[2] for a, b in self._rows]
        self._cells[0] |= 1

    def arc_estimate(self, max_unchanged: int) -> int:
        """About how many edits the lattice holds, without building it."""
        total, stretches = 0, [0]
        for ((diagonal, down, _), (diagonal2, down2, _)), equal, cells in zip(
            self._rows, [0, *self._equal], self._cells, strict=True
        ):
            if not (down or down2 or (diagonal | diagonal2) & ~(equal << 1)):
                # Every alignment keeps this token, and an edit spans only so many such.
                stretches = [0, *stretches[:max_unchanged]]
            width = cells.bit_count()
            stretches[0] += width
            total += width * (sum(stretches) + 1) // 2
        return total

    def graph(self) -> Graph:
        source, target = self._source, self._target
        graph = Graph(source, target, [], [], [])
        cells, steps = graph.cells, graph.steps
        above: dict[int, int] = {}
        for i, ((diagonal, down, right), (diagonal2, down2, right2)) in enumerate(self._rows):
            row = {}
            for j in _bits(self._cells[i]):
                row[j] = node = len(cells)
                cells.append((i, j))
                steps.append([])
                if costs := (diagonal >> j & 1) + (diagonal2 >> j & 1):
                    steps[above[j - 1]].append((node, source[i - 1] == target[j - 1], costs))
                if costs := (down >> j & 1) + (down2 >> j & 1):
                    steps[above[j]].append((node, 0, costs))
                if costs := (right >> j & 1) + (right2 >> j & 1):
                    steps[node - 1].append((node, 0, costs))
            graph.rows.append(above := row)
        return graph


def _bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
