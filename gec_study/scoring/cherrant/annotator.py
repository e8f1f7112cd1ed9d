"""ChERRANT's edits between a Chinese source and its correction, both cut into characters."""

from collections.abc import Sequence
from functools import cache
from importlib import metadata
from itertools import islice
from typing import Any

from gec_study.corpora.corpus import Edit
from gec_study.errors import GecStudyError
from gec_study.scoring.annotation.cache import Cache
from gec_study.scoring.cherrant.alignment import cheapest_alignments
from gec_study.scoring.cherrant.costs import substitution_cost
from gec_study.scoring.cherrant.merging import edits_of

# Tied alignments multiply from one change to the next, and an output of noise has millions.
MOST_ALIGNMENTS = 64
# MuCGEC's annotators wrote this where words are missing that they could not guess.
_PLACEHOLDER = "[缺失成分]"


def identity() -> str:
    try:
        versions = [f"{name}-{metadata.version(name)}" for name in ("pypinyin", "opencc")]
    except metadata.PackageNotFoundError:
        raise GecStudyError(
            "ChERRANT needs two more packages. Run `python -m pip install pypinyin opencc`."
        ) from None
    return ",".join(["cherrant-1", *versions])


def cherrant_edits(pairs: Sequence[tuple[str, str]]) -> list[tuple[Edit, ...]]:
    """For each pair, the edits of every cheapest alignment, one list after another.

    An edit that two alignments share is listed twice, and ChERRANT counts it twice.
    """
    stored, distinct = Cache(identity()), dict.fromkeys(pairs)
    rows = stored.read(distinct)
    fresh = {pair: _extract(*pair) for pair in distinct if pair not in rows}
    stored.write(fresh)
    rows.update(fresh)
    return [tuple(Edit(i, j, (text,), kind) for i, j, text, kind in rows[pair]) for pair in pairs]


def _extract(source_text: str, target_text: str) -> list[tuple[int, int, str, str]]:
    simplified = " ".join(_simplifier().convert(target_text.replace(" ", "")))
    source = source_text.split()
    target = simplified.replace(" ".join(_PLACEHOLDER), _PLACEHOLDER).split()
    alignments = islice(cheapest_alignments(source, target, substitution_cost), MOST_ALIGNMENTS)
    readings = dict.fromkeys(tuple(edits_of(spans, source, target)) for spans in alignments)
    return [(e.start, e.end, e.correction, e.type) for edits in readings for e in edits]


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
