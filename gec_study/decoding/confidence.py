"""How sure a model is where it should keep, replace, delete or insert."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import torch

from gec_study.decoding.memory import within_memory
from gec_study.models.interface import Seq2Seq
from gec_study.models.kernels.logits import log_probs_of
from gec_study.models.pieces import Pieces
from gec_study.training.batching import Batch

KINDS = {"equal": "kept", "replace": "replaced", "delete": "deleted", "insert": "inserted"}
SENTENCES_AT_A_TIME = 32


@torch.inference_mode()
def confidence_by_kind(
    network: Seq2Seq, subwords: Pieces, pairs: Sequence[tuple[str, str]], device: torch.device
) -> dict[str, list[float]]:
    """The largest probability at each target piece, by how it aligns with the source's pieces."""

    def of_batch(batch_pairs: list[tuple[str, str]]) -> list[tuple[str, float]]:
        sources, targets = map(subwords.encode, zip(*batch_pairs, strict=True))
        batch = Batch.of(sources, targets, device)
        logits = network.target_logits(batch.source, batch.target)
        kinds = (kind for pair in zip(sources, targets, strict=True) for kind in piece_kinds(*pair))
        return list(zip(kinds, log_probs_of(logits).amax(dim=-1).exp().tolist(), strict=True))

    found: dict[str, list[float]] = {kind: [] for kind in KINDS.values()}
    pairs = sorted(pairs, key=lambda pair: len(pair[1]))
    for start in range(0, len(pairs), SENTENCES_AT_A_TIME):
        for kind, value in within_memory(of_batch, pairs[start : start + SENTENCES_AT_A_TIME]):
            found[kind].append(value)
    return found


def piece_kinds(source: list[int], target: list[int]) -> Iterator[str]:
    """One kind for each target piece. Both sides end with the END token, which always matches."""
    matcher = SequenceMatcher(None, source[:-1], target[:-1], autojunk=False)
    after_deletion = False
    for change, _, _, start, end in [*matcher.get_opcodes(), ("equal", 0, 0, 0, 1)]:
        for _ in range(start, end):
            yield "deleted" if after_deletion else KINDS[change]
            after_deletion = False
        after_deletion = change == "delete"
