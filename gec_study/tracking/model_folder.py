"""Writes a model in MLflow's format: weights, settings and plain source files, and no pickle."""

from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from gec_study.correcting import pyfunc
from gec_study.correcting.model import DESCRIPTION, INSIDE_MLFLOW_MODEL, Model, member_names
from gec_study.home.manifests import size_of

# gec-study is on no package index, so a model carries its source in place of a requirement.
PACKAGE = Path(__file__).resolve().parents[1]
REQUIRED = ("mlflow", "torch", "numpy", "safetensors", "sentencepiece", "spacy")
EXAMPLE = ["She go to school every days. It don't matter."]


def write_without_weights(model: Model, folder: Path, **identity: str) -> dict[Path, str]:
    """Gives the place in it of each checkpoint, so that gigabytes are copied only once."""
    texts = Schema([ColSpec("string")])
    options = [ParamSpec("beam", "long", model.beam), ParamSpec("tokenized", "boolean", False)]
    described = mlflow.models.Model(**identity)  # type: ignore[arg-type]
    with TemporaryDirectory() as scratch:
        data = Path(scratch, Path(INSIDE_MLFLOW_MODEL).name)
        data.mkdir()
        (data / DESCRIPTION).write_text(model.description(), encoding="utf-8")
        mlflow.pyfunc.save_model(
            folder,
            loader_module=pyfunc.__name__,
            data_path=str(data),
            code_paths=[str(PACKAGE)],
            mlflow_model=described,
            signature=ModelSignature(texts, texts, ParamSchema(options)),
            input_example=EXAMPLE,
            pip_requirements=_requirements(model),
            model_config={"device": "auto"},
        )
    described.model_size_bytes = size_of(folder, *model.checkpoints)
    described.save(folder / "MLmodel")
    places = (f"{INSIDE_MLFLOW_MODEL}/{name}" for name in member_names(len(model.checkpoints)))
    return dict(zip(model.checkpoints, places, strict=True))


def _requirements(model: Model) -> list[str]:
    """Without a local label such as +cpu, which no index would find."""
    names = [*REQUIRED, *["transformers"] * model.is_pretrained]
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in names]
