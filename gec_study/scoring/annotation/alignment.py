"""Every cheapest alignment of two token sequences, a whole row of the table at a time.

Cell (i, j) stands after i source tokens and j target tokens. A row is held as integers whose
bit j speaks of cell (i, j), so the work grows with the source and hardly with the target.
"""

from collections.abc import Iterator, Sequence

# The cells of a row that a cheapest alignment enters diagonally, by deletion and by insertion.
Row = tuple[int, int, int]


def equal_tokens(source: Sequence[str], target: Sequence[str]) -> list[int]:
    """For each source token, a bit for each place in the target that holds it."""
    places: dict[str, int] = {}
    for j, token in enumerate(target):
        places[token] = places.get(token, 0) | 1 << j
    return [places.get(token, 0) for token in source]


def cheapest_steps(equal: list[int], target_length: int, substitution: int) -> list[Row]:
    """One row for each i from 0 to the source's length. `substitution` is 1 or 2, other costs 1."""
    width = (1 << target_length) - 1
    fill = _levenshtein if substitution == 1 else _common_subsequence
    rows = [(0, 0, width << 1), *fill(equal, width)]

    # Keep only the steps that lead to the last cell.
    reached = 1 << target_length
    for i in reversed(range(len(rows))):
        diagonal, deletion, insertion = rows[i]
        runs, stride = insertion, 1
        while further := (reached & runs) >> stride:
            reached |= further
            runs &= runs << stride
            stride *= 2
        rows[i] = (diagonal & reached, deletion & reached, insertion & reached)
        reached = (diagonal & reached) >> 1 | deletion & reached
    return rows


def _levenshtein(matches: list[int], width: int) -> Iterator[Row]:
    """Myers's (1999) recurrence on the differences between neighbouring cells."""
    rises, falls = width, 0
    for equal in matches:
        level = (((equal & rises) + rises) ^ rises) | equal | falls
        deeper = (falls | ~(level | rises) & width) << 1 | 1
        shallower = (rises & level) << 1
        rises = (shallower | ~(level | deeper)) & width
        falls = deeper & level & width
        yield ((equal | ~level & width) << 1, deeper, rises << 1)


def _common_subsequence(matches: list[int], width: int) -> Iterator[Row]:
    """At cost 2 the cheapest alignments keep a longest common subsequence (Hyyrö 2004)."""
    flat = width
    for equal in matches:
        gains = flat & equal
        no_longer_than_above = ~((flat + gains) ^ flat ^ gains) & (width << 1 | 1)
        flat = ((flat + gains) | (flat & ~equal)) & width
        yield ((equal | flat & no_longer_than_above) << 1, no_longer_than_above, flat << 1)
