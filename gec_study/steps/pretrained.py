"""The steps that bring a pretrained model into the store, so that no worker needs the network."""

import json
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from gec_study.corpora.corpus import Unit
from gec_study.errors import GecStudyError
from gec_study.models.architecture import Start
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.models.pretrained.config import PLACEHOLDER, published_size
from gec_study.models.pretrained.lora import LoRA
from gec_study.steps.step import Facts, Step, Work
from gec_study.steps.store import MANIFEST
from gec_study.steps.workload import BYTES_A_WEIGHT, Device, Workload

CHECKPOINT = "checkpoint"


@dataclass(frozen=True)
class PretrainedFiles(Step):
    """Its pieces and weights. It is the vocabulary of every training that starts from it."""

    name: str = field(metadata={"in_key": False})
    revision: str | None = field(metadata={"in_key": False})
    unit: Unit

    known_size = None

    @property
    def label(self) -> str:
        return f"fetch {self.name}"

    def outside_facts(self) -> Facts:
        return {"revision": _identity(self.name, self.revision)}

    def check(self) -> None:
        hub.locate(self.name, self.revision)
        from gec_study.models.pretrained.checks import check_files

        check_files(self.name, self.revision, self.unit)

    def workload(self, device: Device) -> Workload:
        size = published_size(self.name, self.revision)
        return Workload(0.0, BYTES_A_WEIGHT * (size.weights + size.embeddings) if size else 0)

    def has_the_pieces_of(self, other: Step) -> bool:
        if not isinstance(other, PretrainedFiles):
            return False
        return len({hub.pieces_identity(each.name, each.revision) for each in (self, other)}) == 1

    def build(self, work: Work) -> Facts:
        source = hub.download(self.name, self.revision)
        return (self._copy if hub.is_decoder_only(source) else self._convert)(source, work)

    def _copy(self, source: Path, work: Work) -> Facts:
        from gec_study.models.pretrained.decoder_only.tokenizer import FOLDER, DecoderOnlyPieces
        from gec_study.models.pretrained.loading import load_model
        from gec_study.models.pretrained.tokenizer import SUMMARY

        pieces, model = DecoderOnlyPieces(source, self.unit), load_model(source)
        (folder := work.folder / FOLDER).mkdir()
        for path in hub.files_in(source):
            shutil.copyfile(path, folder / path.name)
        (folder / SUMMARY).write_text(json.dumps({"unit": self.unit}), encoding="utf-8")
        return {"pieces": pieces.size, "parameters": model.num_parameters()}

    def _convert(self, source: Path, work: Work) -> Facts:
        from gec_study.models.pretrained.conversion import convert, convert_encoder
        from gec_study.models.weights import WEIGHTS, save_tensors

        converter = convert_encoder if hub.is_encoder(source) else convert
        pieces, weights = converter(source, work.folder, self.unit)
        save_tensors(work.folder / WEIGHTS, weights)
        return {"pieces": len(pieces), "parameters": sum(t.numel() for t in weights.values())}


@dataclass(frozen=True)
class PromptCheckpoint(Step):
    """A checkpoint of a prompt, its examples and the name of a base, without weights."""

    model: Pretrained
    files: PretrainedFiles

    @property
    def label(self) -> str:
        return f"write the prompt for {self.model.title}"

    def outside_facts(self) -> Facts:
        return {"reasoning": "closed"} if self._opens_reasoning else {}

    @cached_property
    def _opens_reasoning(self) -> bool:
        """Kept, so that it goes to a worker, which may be unable to find the model."""
        with suppress(GecStudyError):  # `check` reports it
            if hub.is_decoder_only(hub.locate(self.model.name, self.model.revision)):
                from gec_study.models.pretrained.checks import checked_prompt

                prompt = checked_prompt(self.model, self.files.unit)
                return prompt is not None and prompt.opens_reasoning
        return False

    def check(self) -> None:
        hub.locate(self.model.name, self.model.revision)
        from gec_study.models.pretrained.checks import checked_prompt

        if not checked_prompt(self.model, self.files.unit) and PLACEHOLDER in self.model.prompt:
            raise GecStudyError(
                f"{self.model.name} is an encoder-decoder, whose prompt always stands before the "
                f"sentence. Leave {PLACEHOLDER} out of it."
            )

    def build(self, work: Work) -> Facts:
        self.model.save_config(work.folder / CHECKPOINT, start_from(work.path(self.files)), False)
        return {}


def start_from(folder: Path, dropout: float = 0.0, lora: LoRA | None = None) -> Start:
    """`folder` is that of a built vocabulary, or of a pretrained model's files."""
    from gec_study.models.vocabularies import load_pieces

    revision = json.loads((folder / MANIFEST).read_bytes())["settings"].get("revision")
    return Start(folder, load_pieces(folder), revision, dropout, lora)


@cache
def _identity(name: str, revision: str | None) -> str:
    # A plan lists steps whose model is out of reach; nothing is ever stored under such a key.
    try:
        return hub.identity(name, revision)
    except GecStudyError:
        return f"missing {name}"
