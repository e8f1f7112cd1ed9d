"""The networks that give each token a tag, and their search."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gec_study.models.dropout import dropout
from gec_study.models.interface import Network
from gec_study.models.positions import sinusoid_rates
from gec_study.models.products import Linear
from gec_study.models.sentences import Layout, Sentences
from gec_study.models.tagger.tags import KEEP
from gec_study.models.transformer.attention import Attention, has_ragged_kernel
from gec_study.models.transformer.layers import EncoderLayer, LayerConfig

# Nearly all tags are KEEP, so a new output layer starts by favouring it.
FIRST_KEEP_LOGIT = 8.0


class TagNetwork(Network):
    @abstractmethod
    def tag_logits(self, source: Sentences) -> Tensor:
        """A row for each token."""

    def target_logits(self, source: Sentences, target: Sentences) -> Tensor:
        return self.tag_logits(source)

    def ensemble_with(self, others: Sequence[Any]) -> Network:
        return TaggerEnsemble([self, *others])

    def search(
        self,
        source: Sentences,
        beams: int,
        edit_bias: float = 0.0,
        min_error_probability: float = 0.0,
    ) -> list[list[int]]:
        layout, log_probs = source.layout, self.tag_logits(source).float().log_softmax(dim=1)
        errors = layout.unpack(1 - log_probs[:, KEEP].exp()).where(layout.words, 0)
        log_probs[:, KEEP] -= edit_bias
        has_error = errors.amax(dim=1, keepdim=True) >= min_error_probability
        tags = layout.unpack(log_probs.argmax(dim=1)).where(has_error, KEEP).tolist()
        return [row[: length - 1] for row, length in zip(tags, layout.lengths, strict=True)]


class TaggerEnsemble(TagNetwork):
    """Averages its members' probabilities."""

    def __init__(self, members: Sequence[TagNetwork]) -> None:
        super().__init__()
        self.members: Any = nn.ModuleList(members)
        self.search_lengths = min(member.search_lengths for member in members)

    def tag_logits(self, source: Sentences) -> Tensor:
        each = [member.tag_logits(source).float().log_softmax(dim=1) for member in self.members]
        return torch.stack(each).logsumexp(dim=0)


class Neighbours(nn.Module):
    """A depthwise convolution over three tokens: attention is slow to learn what is adjacent."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(0.3 * torch.randn(2, width))

    def forward(self, states: Tensor, layout: Layout) -> Tensor:
        is_inner = (layout.positions > 0)[:, None]
        before, after = states.roll(1, 0) * is_inner, (states * is_inner).roll(-1, 0)
        return states + before * self.weights[0] + after * self.weights[1]


class EncoderTagger(TagNetwork):
    """A Transformer encoder that is trained from nothing."""

    rates: Tensor
    phases: Tensor

    def __init__(self, config: Any, vocabulary_size: int, tags: int, rate: float) -> None:
        super().__init__()
        width, self.rate = config.width, rate
        self.design = LayerConfig(
            width=width,
            heads=config.heads,
            head_width=width // config.heads,
            feed_forward=config.feed_forward,
            encoder_layers=config.layers,
            decoder_layers=0,
            norm_first=True,
        )
        self.embedding = nn.Embedding(vocabulary_size, width)
        nn.init.normal_(self.embedding.weight, std=0.5 * width**-0.5)
        for name, values in zip(("rates", "phases"), sinusoid_rates(width), strict=True):
            self.register_buffer(name, values, persistent=False)
        self.neighbours = nn.ModuleList(Neighbours(width) for _ in range(config.layers))
        self.layers = nn.ModuleList(EncoderLayer(self.design, rate) for _ in range(config.layers))
        self.norm, self.output = self.design.norm(), Linear(width, tags)
        self.output.bias.data[KEEP] = FIRST_KEEP_LOGIT

    def tag_logits(self, source: Sentences) -> Tensor:
        layout = source.layout
        signals = (layout.positions[:, None] * self.rates).add_(self.phases).sin_()
        states = torch.add(signals, self.embedding(source.tokens), alpha=self.design.width**0.5)
        states = dropout(states, self.rate, self.training)
        attend = Attention(self.design, layout, layout)
        for neighbours, layer in zip(self.neighbours, self.layers, strict=True):
            states = layer(neighbours(states, layout), attend)
        return self.output(self.norm(states))

    def never_pads(self, device: torch.device, precision: torch.dtype) -> bool:
        return has_ragged_kernel(self.design, device, precision)
