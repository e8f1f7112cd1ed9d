"""The probability that a network, or an ensemble, gives to whole outputs."""

import math
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F

from gec_study.decoding.memory import within_memory
from gec_study.models.interface import Seq2Seq
from gec_study.training.batching import Batch, cut_by_tokens

# Target pieces times the vocabulary's size, and the most pieces, in a batch.
BATCH_LOGITS = {"cpu": 2**25, "cuda": 2**28}
BATCH_TOKENS = 8192


@torch.inference_mode()
def sentence_log_probs(
    networks: Sequence[Seq2Seq],
    sources: list[list[int]],
    targets: list[list[int]],
    vocabulary_size: int,
    device: torch.device,
) -> list[float]:
    """An ensemble averages its members' probabilities at each piece, as it does in search."""
    widths = np.maximum([len(each) for each in sources], [len(each) for each in targets])
    order, totals = np.argsort(widths, kind="stable"), np.zeros(len(sources))
    tokens = min(BATCH_LOGITS[device.type] // vocabulary_size, BATCH_TOKENS)

    def of_rows(rows: list[int]) -> list[float]:
        batch = Batch.of([sources[row] for row in rows], [targets[row] for row in rows], device)
        each = torch.stack([_piece_log_probs(network, batch) for network in networks])
        pieces = (each.logsumexp(dim=0) - math.log(len(networks))).cpu().double().numpy()
        lengths = batch.target.layout.lengths
        return np.add.reduceat(pieces, lengths.cumsum() - lengths).tolist()

    for rows in (order[cut] for cut in cut_by_tokens(widths[order], tokens)):
        totals[rows] = within_memory(of_rows, rows.tolist())
    return totals.tolist()


def _piece_log_probs(network: Seq2Seq, batch: Batch) -> torch.Tensor:
    logits = network.target_logits(batch.source, batch.target)
    return -F.cross_entropy(logits.float(), batch.target.tokens, reduction="none")
