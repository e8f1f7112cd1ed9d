"""The settings of a published model, apart from what is done with them."""

import json
import os
from collections.abc import Sized
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path

from gec_study.errors import GecStudyError
from gec_study.models.architecture import NetworkSize
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.examples import Examples, Pairs
from gec_study.settings import Settings, added_later

PLACEHOLDER = "{sentence}"


@dataclass(frozen=True)
class PretrainedConfig(Settings):
    name: str = field(metadata={"in_key": False})
    _: KW_ONLY
    revision: str | None = field(default=None, metadata={"in_key": False})
    prompt: str = ""
    system_prompt: str = added_later("")
    examples: Examples | Pairs = added_later(())

    def __post_init__(self) -> None:
        named = isinstance(self.name, str | os.PathLike) and bool(str(self.name).strip())
        self._expect("name", named, "a model's Hugging Face name, or its folder")
        object.__setattr__(self, "examples", self._usual_examples())
        object.__setattr__(self, "name", as_model_name(self.name))

    def _usual_examples(self) -> Examples | Pairs:
        """No examples are the same whatever their seed, and a list is the same as a tuple."""
        if not isinstance(self.examples, Sized):
            return self.examples if self.examples.count else ()
        usable = isinstance(self.examples, tuple | list) and all(
            isinstance(pair, tuple | list) and list(map(type, pair)) == [str, str]
            for pair in self.examples
        )
        self._expect("examples", usable, "Examples(data, count), or (source, correction) pairs")
        return tuple((source, target) for source, target in self.examples)

    def example_pairs(self) -> Pairs:
        return self.examples if isinstance(self.examples, Sized) else self.examples.draw()

    @property
    def title(self) -> str:
        return Path(self.name).name


def as_model_name(name: str) -> str:
    """A folder is named by its absolute path."""
    folder = Path(name).expanduser()
    return str(folder.resolve() if folder.is_dir() else name)


def published_size(name: str, revision: str | None) -> NetworkSize | None:
    """A layer has about twelve squares of its width, in every family."""
    try:
        config = json.loads((hub.locate(name, revision) / "config.json").read_bytes())
    except GecStudyError:
        return None

    def first(*names: str) -> int:
        return next((config[name] for name in names if config.get(name)), 0)

    width = first("d_model", "hidden_size", "n_embd", "dim")
    layers = first("num_layers", "encoder_layers", "num_hidden_layers", "n_layer", "n_layers")
    layers += first("num_decoder_layers", "decoder_layers")
    table = width * first("vocab_size")
    return NetworkSize(12 * layers * width**2 + table, layers, table) if layers else None
