"""Which arcs of a MaxMatch lattice are rewarded for meeting a gold edit."""

from collections import defaultdict
from collections.abc import Sequence

from gec_study.corpora.corpus import Edit
from gec_study.scoring.maxmatch.lattice import Arc, Graph


def reward_gold(graph: Graph, gold: Sequence[Edit]) -> tuple[set[Arc], dict[Arc, int]]:
    """The rewarded arcs, and the number of small penalties for arcs whose usual one changes."""
    rewarded: set[Arc] = set()
    insertions: dict[int, list[set[Arc]]] = defaultdict(list)
    for edit in gold:
        if edit.start > edit.end:
            continue
        arcs = {a for c in edit.corrections for a in graph.arcs_spelling(edit.start, edit.end, c)}
        if edit.start < edit.end:
            rewarded |= arcs
        else:
            insertions[edit.start].append(arcs)
    penalties = dict.fromkeys(rewarded, 0)
    for position, wanted in insertions.items():
        if any(wanted):
            _share_out(_insertions_at(graph, position), wanted, rewarded, penalties)
    return rewarded, penalties


def _insertions_at(graph: Graph, position: int) -> list[Arc]:
    """In order. A single token stands twice if both substitution costs insert it."""
    arcs: list[Arc] = []
    run_end = 0
    for node in reversed(graph.rows[position].values()):
        following, _, costs = graph.steps[node][0] if graph.steps[node] else (node, 0, 0)
        if following > node and graph.cells[following][0] == position:
            arcs += [(node, end) for end in range(run_end, following, -1)]
            arcs += [(node, following)] * costs
        else:
            run_end = node
    return arcs[::-1]


def _share_out(
    arcs: list[Arc], wanted: list[set[Arc]], rewarded: set[Arc], penalties: dict[Arc, int]
) -> None:
    """One gold insertion may be spelt at several places, and must reward only one.

    m2scorer's choice decides counts, so it is ours: look from the left and the right in turn,
    and after a hit stay on that side and pass on to the arcs that adjoin it.
    """
    candidates = set().union(*wanted)
    places, unused = [0, len(arcs) - 1], [0, len(wanted) - 1]
    side = 0
    while places[0] <= places[1]:
        if places[0] == places[1]:
            side = 0
        arc, inwards = arcs[places[side]], 1 - 2 * side
        places[side] += inwards
        order = range(unused[0], unused[1] + 1)[::inwards] if arc in candidates else ()
        hits = [index for index in order if arc in wanted[index]]
        if not hits:
            penalties[arc] = penalties.get(arc, 0) + 1
            side = 1 - side
            continue
        rewarded.add(arc)
        penalties[arc] = 0
        unused[side] = hits[0] + inwards
        while 0 <= places[side] < len(arcs) and arcs[places[side]][side] != arc[1 - side]:
            passed = arcs[places[side]]
            penalties[passed] = penalties.get(passed, 0) + 1
            places[side] += inwards
