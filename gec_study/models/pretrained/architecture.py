"""The shape that a study asks for. Like the others, it loads no torch until it is built."""

import os
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gec_study.models.architectures import Architecture
from gec_study.models.pretrained.prompting.examples import Examples, Pairs
from gec_study.settings import added_later

if TYPE_CHECKING:
    from gec_study.models.interface import Seq2Seq
    from gec_study.models.pieces import Pieces

PLACEHOLDER = "{sentence}"


@dataclass(frozen=True)
class Pretrained(Architecture):
    """A T5, mT5, BART or decoder-only model, by its Hugging Face name or its folder.

    `prompt` stands before every source. A decoder-only model puts the source where its prompt has
    {sentence}, and also takes `system_prompt` and `examples`. Steps are keyed by the commit that
    `name` and `revision` lead to, or by the folder's content.
    """

    name: str = field(metadata={"in_key": False})
    _: KW_ONLY
    revision: str | None = field(default=None, metadata={"in_key": False})
    prompt: str = ""
    system_prompt: str = added_later("")
    examples: Examples | Pairs = added_later(())  # noqa: RUF009

    can_fill_masks = True

    def __post_init__(self) -> None:
        named = isinstance(self.name, str | os.PathLike) and bool(str(self.name).strip())
        self._expect("name", named, "a model's Hugging Face name, or its folder")
        self._expect("prompt", isinstance(self.prompt, str), "text")
        self._expect("revision", isinstance(self.revision, str | None), "a commit, tag or branch")
        self._expect("system_prompt", isinstance(self.system_prompt, str), "text")
        object.__setattr__(self, "examples", self._usual_examples())
        folder = Path(self.name).expanduser()
        object.__setattr__(self, "name", str(folder.resolve() if folder.is_dir() else self.name))

    def _usual_examples(self) -> Examples | Pairs:
        """No examples are the same whatever their seed, and a list is the same as a tuple."""
        if isinstance(self.examples, Examples):
            return self.examples if self.examples.count else ()
        usable = isinstance(self.examples, tuple | list) and all(
            isinstance(pair, tuple | list) and list(map(type, pair)) == [str, str]
            for pair in self.examples
        )
        self._expect("examples", usable, "Examples(data, count), or (source, correction) pairs")
        return tuple((source, target) for source, target in self.examples)

    def example_pairs(self) -> Pairs:
        return self.examples.draw() if isinstance(self.examples, Examples) else self.examples

    @property
    def title(self) -> str:
        return Path(self.name).name

    def build(self, vocabulary_size: int, dropout: float) -> "Seq2Seq":
        raise NotImplementedError("A pretrained model's shape comes with its pieces.")

    def build_for(self, pieces: "Pieces", dropout: float) -> "Seq2Seq":
        from gec_study.models.pretrained.families import family_of
        from gec_study.models.pretrained.tokenizer import PretrainedPieces

        assert isinstance(pieces, PretrainedPieces)
        family = family_of(pieces.config)
        prompt = pieces.ids_of(family.prefix(self.prompt).rstrip(" "))
        return family(pieces.config, prompt, dropout)
