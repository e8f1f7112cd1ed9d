"""A trained model on disk, with all that correcting a text needs to know about it."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gec_study.correcting.corrector import Corrector, has_errant
from gec_study.correcting.cutting import Cutter
from gec_study.decoding.passes import Passes
from gec_study.errors import GecStudyError
from gec_study.settings import Settings

if TYPE_CHECKING:
    from gec_study.decoding.rewriter import Rewriter

FORMAT = 2
# Format 1 has none of these. A model that leaves them at their defaults is still written in it.
TUNING = ("threshold", "passes", "length_penalty", "iterations")
DESCRIPTION = "corrector.json"
CONFIG = "config.json"
# Where a folder may keep its model: as itself, as a step or a run does, or as an MLflow model.
INSIDE_MLFLOW_MODEL = "data/corrector"
_PLACES = ("", "checkpoint", INSIDE_MLFLOW_MODEL)


@dataclass(frozen=True)
class Model(Settings):
    """Several checkpoints are an ensemble. A bare checkpoint names no language."""

    checkpoints: tuple[Path, ...]
    beam: int = 5
    max_length: int = 256
    language: str | None = None
    threshold: float = 0.0
    passes: int = 1
    length_penalty: float = 1.0
    iterations: int = 10

    def __post_init__(self) -> None:
        self._expect_whole("beam", "max_length", "passes", "iterations")

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        for place in (folder / each for each in _PLACES):
            if (place / DESCRIPTION).is_file():
                return cls._described(place)
            if (place / CONFIG).is_file():
                return cls((place,))
        raise GecStudyError(
            f"{folder} holds no model. Give a checkpoint's folder, which has a {CONFIG}, or one "
            "that `gec-study export` wrote."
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
        return cls(tuple(folder / name for name in names), **described)

    def description(self) -> str:
        """The text of its corrector.json, which stands beside the checkpoints."""
        settings = {n: getattr(self, n) for n in ("beam", "max_length", "language")}
        described = {"format": FORMAT if self.tuning else 1, "members": len(self.checkpoints)}
        return json.dumps(described | settings | self.tuning, indent=2)

    @property
    def tuning(self) -> dict[str, float]:
        return {n: getattr(self, n) for n in TUNING if getattr(self, n) != getattr(Model, n)}

    @property
    def is_pretrained(self) -> bool:
        configs = [_read_json(checkpoint / CONFIG) for checkpoint in self.checkpoints]
        return any(c.get("architecture") == "Pretrained" or "model_type" in c for c in configs)

    @property
    def has_adapter(self) -> bool:
        return any(_read_json(checkpoint / CONFIG).get("lora") for checkpoint in self.checkpoints)

    def load(self, device: str = "auto") -> "Rewriter":
        from safetensors import SafetensorError

        from gec_study.decoding.rewriter import Rewriter
        from gec_study.models.devices import choose_device

        check_device(device)
        try:
            return Rewriter.load(self.checkpoints, choose_device(device))
        except (FileNotFoundError, KeyError, json.JSONDecodeError, SafetensorError) as error:
            raise GecStudyError(
                f"{self.checkpoints[0]} is no whole checkpoint of gec-study's "
                f"({type(error).__name__}: {error}). Check the path, and copy the whole folder."
            ) from None

    def corrector(
        self, rewriter: "Rewriter", *, tokenized: bool = False, typed: bool = False
    ) -> Corrector:
        unit = rewriter.subwords.unit
        language = self.language or ("zh" if unit == "char" else "en")
        errant = typed and (unit, language) == ("word", "en") and has_errant()
        cutter = Cutter(unit, language, tokenized)
        search = {"beams": self.beam, "length_penalty": self.length_penalty, "cut": cutter.spaced}
        rewrite = partial(rewriter.rewrite, iterations=self.iterations, **search)  # type: ignore[arg-type]
        passes = Passes(rewrite, rewriter.log_probs, self.threshold, self.passes)
        return Corrector(passes, cutter, errant, rewriter.subwords.encode, self.max_length)


def check_device(device: str) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise GecStudyError(f"There is no device {device!r}: use auto, cpu or cuda.")


def member_names(count: int) -> list[str]:
    return [f"checkpoint-{number}" for number in range(1, count + 1)]


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise GecStudyError(f"{path} cannot be read: {error}. Copy the model whole.") from None
