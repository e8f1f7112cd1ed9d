"""What a family of pretrained models must say of itself."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from gec_study.errors import GecStudyError
from gec_study.models.transformer.layers import ACTIVATIONS, Design
from gec_study.models.transformer.network import EncoderDecoder

Config = dict[str, Any]
# One of our tensors, and those of transformers that it joins.
Names = Iterator[tuple[str, list[str]]]


class PretrainedNetwork(EncoderDecoder):
    # The model's own pieces that serve as our PAD, UNKNOWN, START, END and MASK.
    marks: ClassVar[tuple[str, ...]]
    # Ends a prompt, so that it is cut into the same pieces alone and before a text.
    after_prompt: ClassVar[str]
    # Our tensors that have a row for each piece.
    by_piece: ClassVar[tuple[str, ...]]

    def __init__(self, design: Design, config: Config, dropout: float) -> None:
        if design.activation not in ACTIVATIONS:
            raise GecStudyError(f"gec-study has no activation {design.activation!r}.")
        super().__init__(design, config["vocab_size"], dropout)

    @classmethod
    def prefix(cls, prompt: str) -> str:
        return prompt.strip() and prompt.strip() + cls.after_prompt

    @abstractmethod
    def their_names(self) -> Names: ...

    def after_import(self) -> None:
        """Give a start to the weights that transformers' model lacks."""
