"""The best path through a MaxMatch lattice, with ties falling as they do in m2scorer.

Paths with equally many gold edits and equal length can differ in their number of edits, so ties
decide counts. m2scorer settles them by the penalties below, by floating-point rounding and by the
order in which it meets arcs. Keeping all three means listing every arc: up to nodes² / 2.
"""

import math
from collections.abc import Sequence

from gec_study.corpora.corpus import Edit
from gec_study.scoring.maxmatch.gold_arcs import reward_gold
from gec_study.scoring.maxmatch.lattice import Arc, Graph

_PENALTY = 0.001


class ArcSearch:
    def __init__(self, graph: Graph, max_unchanged: int) -> None:
        self._graph = graph
        # For each end node, its start nodes with (steps, kept tokens, weight).
        self._into: list[dict[int, tuple[int, int, float]]] = [{} for _ in graph.cells]
        self._order: list[Arc] = []
        for node, steps in enumerate(graph.steps):
            for following, kept, costs in steps:
                self._into[following][node] = (1, kept, _penalised(1, 0 if kept else costs))
                self._order += [(node, following)] * costs
        self._merge_steps(max_unchanged)
        self._reward = -len(self._order)
        self._paths: dict[frozenset, list[Arc]] = {}

    def _merge_steps(self, max_unchanged: int) -> None:
        """Between two nodes only the first shortest way is kept, and each shortening is fined."""
        into, order = self._into, self._order
        just_dropped = False
        for node, steps in enumerate(self._graph.steps):
            for start, (length, kept_so_far, _) in sorted(into[node].items()):
                length += 1
                for end, kept, _ in steps:
                    kept += kept_so_far
                    if kept > max_unchanged:
                        continue
                    known = into[end].get(start)
                    if known and known[0] <= length:
                        continue
                    if kept == length:
                        # Not an edit. Of such arcs in a row, every second one stays in the search.
                        into[end][start] = (length, kept, length if just_dropped else math.inf)
                        just_dropped = not just_dropped
                        if just_dropped:
                            continue
                    else:
                        weight = length + _PENALTY
                        if known:
                            weight = _penalised(length, round(known[2] % 1 / _PENALTY) + 1)
                        into[end][start] = (length, kept, weight)
                        just_dropped = False
                    order.append((start, end))

    def best_edits(self, gold: Sequence[Edit]) -> list[Arc]:
        rewarded, penalties = reward_gold(self._graph, gold)
        weights = {
            arc: _penalised(self._reward if arc in rewarded else known[0], count)
            for arc, count in penalties.items()
            if (known := self._into[arc[1]].get(arc[0])) and known[2] < math.inf
        }
        key = frozenset(weights.items())
        if key not in self._paths:
            self._paths[key] = self._lightest_path(weights)
        return self._paths[key]

    def _lightest_path(self, changed: dict[Arc, float]) -> list[Arc]:
        into = self._into
        arcs = [(*arc, changed.get(arc) or into[arc[1]][arc[0]][2]) for arc in self._order]
        distance, previous = [0.0] + [math.inf] * (len(into) - 1), [0] * len(into)
        settled = False
        while not settled:
            settled = True
            for start, end, weight in arcs:
                if distance[start] + weight < distance[end]:
                    distance[end], previous[end], settled = distance[start] + weight, start, False
        path, end = [], len(into) - 1
        while end:
            length, kept, _ = into[end][previous[end]]
            if kept < length:
                path.append((previous[end], end))
            end = previous[end]
        return path[::-1]


def _penalised(weight: float, times: int) -> float:
    for _ in range(times):  # one at a time, which rounds differently from a product
        weight += _PENALTY
    return weight
