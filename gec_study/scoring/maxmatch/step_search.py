"""The best path through a MaxMatch lattice, in time linear in its nodes.

Best means the most gold edits, then the fewest steps outside them, then the fewest other edits.
"""

from collections import defaultdict
from collections.abc import Sequence

from gec_study.corpora.corpus import Edit
from gec_study.scoring.maxmatch.gold_arcs import reward_gold
from gec_study.scoring.maxmatch.lattice import Arc, Graph

_EDIT, _STEP, _GOLD, _NEVER = 1, 1 << 16, -(1 << 32), 1 << 60


class StepSearch:
    def __init__(self, graph: Graph, max_unchanged: int) -> None:
        self._graph, self._max_unchanged = graph, max_unchanged
        self._paths: dict[frozenset[Arc], list[Arc]] = {}

    def best_edits(self, gold: Sequence[Edit]) -> list[Arc]:
        rewarded = frozenset(filter(self._is_arc, reward_gold(self._graph, gold)[0]))
        if rewarded not in self._paths:
            self._paths[rewarded] = self._cheapest_path(rewarded)
        return self._paths[rewarded]

    def _is_arc(self, arc: Arc) -> bool:
        cells, steps = self._graph.cells, self._graph.steps
        (start, end), (last_i, last_j) = arc, cells[arc[1]]
        if any(following == end for following, _, _ in steps[start]):
            return True
        waiting, seen = [(start, 0)], set()
        while waiting:
            node, kept_so_far = waiting.pop()
            if node == end:
                return True
            for following, kept, _ in steps[node]:
                (i, j), state = cells[following], (following, kept_so_far + kept)
                inside = i <= last_i and j <= last_j and state[1] <= self._max_unchanged
                if inside and state not in seen:
                    seen.add(state)
                    waiting.append(state)
        return False

    def _cheapest_path(self, rewarded: frozenset[Arc]) -> list[Arc]:
        """Each node keeps its best way between edits, and its best way inside an open edit.

        One open edit is enough: a dearer one is no better than closing the best and opening anew.
        """
        graph, limit = self._graph, self._max_unchanged
        jumps = defaultdict(list)
        for start, end in sorted(rewarded):
            jumps[start].append(end)
        between = [(0, 0)] + [(_NEVER, 0)] * (len(graph.cells) - 1)  # cost, previous node
        inside = [(_NEVER, 0, 0)] * len(graph.cells)  # cost, kept tokens, the edit's start
        for node, steps in enumerate(graph.steps):
            open_cost, open_kept, opened = inside[node]
            if open_cost < between[node][0]:
                between[node] = (open_cost, opened)
            cost = between[node][0]
            if (cost + _EDIT, 0) < (open_cost, open_kept):
                open_cost, open_kept, opened = cost + _EDIT, 0, node
            for end in jumps.get(node, ()):
                between[end] = min(between[end], (cost + _GOLD, node))
            for end, kept, _ in steps:
                if kept and cost + _STEP < between[end][0]:
                    between[end] = (cost + _STEP, node)
                way = (open_cost + _STEP, open_kept + kept, opened)
                if way[1] <= limit and way < inside[end]:
                    inside[end] = way
        path, end = [], len(graph.cells) - 1
        while end:
            start = between[end][1]
            (i, j), (last_i, last_j) = graph.cells[start], graph.cells[end]
            if graph.source[i:last_i] != graph.target[j:last_j]:
                path.append((start, end))
            end = start
        return path[::-1]
