"""A system with all that correcting a text needs to know about it, and its form on disk."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError

from gec_study.corpora.corpus import Unit
from gec_study.corpora.lines import refuse_pointer
from gec_study.correcting.corrector import Corrector, has_errant
from gec_study.correcting.cutting import Cutter
from gec_study.decoding.search_settings import SearchSettings
from gec_study.errors import GecStudyError
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.tokenizer import FOLDER
from gec_study.scoring.annotation.annotate import choose_annotator
from gec_study.settings import Settings
from gec_study.steps.decode import running
from gec_study.steps.step import Step
from gec_study.steps.store import Store
from gec_study.steps.systems.networks import Checkpoints
from gec_study.steps.systems.system import Context, System

FORMAT = 2
DESCRIPTION = "corrector.json"
CONFIG = "config.json"
# Where a folder may keep its model: as itself, as a step or a run does, or as an MLflow model.
INSIDE_MLFLOW_MODEL = "data/corrector"
_PLACES = ("", "checkpoint", INSIDE_MLFLOW_MODEL)


@dataclass(frozen=True)
class Model(Settings):
    """The steps that `system` needs lie in `store`, and it may write files in `scratch`.

    A network's tokeniser says its unit. Longer sentences than `max_length` are left as they are.
    """

    system: System
    search: SearchSettings = field(default_factory=SearchSettings)
    max_length: int | None = None
    language: str | None = None
    unit: Unit = "word"
    store: Store | None = None
    scratch: Path = Path()

    @classmethod
    def of_checkpoints(
        cls, *folders: Path, max_length: int = 256, language: str | None = None, **search: Any
    ) -> Self:
        """Several are an ensemble."""
        return cls(Checkpoints(folders), SearchSettings(**search), max_length, language)

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        for place in (folder / each for each in _PLACES):
            for file in place.glob("*"):
                refuse_pointer(file)
            if (place / DESCRIPTION).is_file():
                return cls._described(place)
            if (place / CONFIG).is_file():
                return cls.of_checkpoints(place)
        if hub.is_adapter(folder):
            return cls.of_checkpoints(hub.download(str(folder.resolve()), None))
        raise GecStudyError(
            f"{folder} holds no model. Give a checkpoint's folder, which has a {CONFIG}, a peft "
            "adapter's, or one that `gec-study export` wrote."
        )

    @classmethod
    def _described(cls, folder: Path) -> Self:
        described = _read_json(folder / DESCRIPTION)
        if (found := described.pop("format")) > FORMAT:
            raise GecStudyError(
                f"{folder} is a model of format {found}, and this release reads format {FORMAT}. "
                "Upgrade gec-study."
            )
        names = member_names(described.pop("members"))
        return cls.of_checkpoints(*(folder / name for name in names), **described)

    def description(self) -> str:
        """The text of its corrector.json, which stands beside the checkpoints."""
        described = {"format": FORMAT, "members": len(self.checkpoints), "beam": self.search.beam}
        settings = {"max_length": self.max_length, "language": self.language}
        return json.dumps(described | settings | self.search.tuning, indent=2)

    def with_options(self, beam: int | None = None, language: str | None = None) -> Self:
        if beam is not None and not (isinstance(beam, int) and beam >= 1):
            raise GecStudyError(f"beam is {beam!r}. Give a whole number, 1 or more.")
        search = self.search.but(beam=beam or self.search.beam, n_best=1)
        return self.but(search=search, language=language or self.language)

    @property
    def checkpoints(self) -> tuple[Path, ...]:
        return self.system.checkpoint_folders

    @property
    def is_pretrained(self) -> bool:
        configs = [_read_json(checkpoint / CONFIG) for checkpoint in self.checkpoints]
        has_tokenizer = any((checkpoint / FOLDER).is_dir() for checkpoint in self.checkpoints)
        return has_tokenizer or any("base" in each or "model_type" in each for each in configs)

    @property
    def has_adapter(self) -> bool:
        return any(_read_json(checkpoint / CONFIG).get("lora") for checkpoint in self.checkpoints)

    def load(self, device: str = "auto") -> Context:
        """Loads its network, if it has one. The context keeps it."""
        if device not in ("auto", "cpu", "cuda"):
            raise GecStudyError(f"There is no device {device!r}: use auto, cpu or cuda.")
        context = Context(None, self.unit, "", device, self.scratch, self._path)
        try:
            unit = getattr(self.system.loaded_tokenizer(context), "unit", self.unit)
        except (FileNotFoundError, KeyError, json.JSONDecodeError, SafetensorError) as error:
            raise GecStudyError(
                f"{(*self.checkpoints, self.system.label)[0]} is no whole checkpoint "
                f"({type(error).__name__}: {error}). Check the path, and copy the whole folder."
            ) from None
        language = self.language or ("zh" if unit == "char" else "en")
        return replace(context, unit=unit, language=language)

    def corrector(
        self, loaded: Context, *, tokenized: bool = False, typed: bool = False
    ) -> Corrector:
        context = replace(loaded, search=self.search)
        annotator = choose_annotator(None, context.language, context.unit)
        return Corrector(
            running(self.system, context),
            Cutter(context.unit, context.language, tokenized),
            typed and annotator == "errant" and has_errant(),
            self.system.loaded_tokenizer(context).encode if self.max_length else None,
            self.max_length or 0,
        )

    def _path(self, step: Step) -> Path:
        if self.store is None or not self.store.has(step):
            raise GecStudyError(
                f"The system needs the step '{step.label}', which this home lacks. Pass the "
                "--home of its study, with that study's data in place."
            )
        return self.store.path(step)


def member_names(count: int) -> list[str]:
    return [f"checkpoint-{number}" for number in range(1, count + 1)]


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise GecStudyError(f"{path} cannot be read: {error}. Copy the model whole.") from None
