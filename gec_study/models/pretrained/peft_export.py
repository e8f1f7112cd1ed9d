"""Exports an adapter for peft, and a wholly fine-tuned decoder-only model for transformers."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from gec_study.errors import GecStudyError
from gec_study.models import checkpoint as checkpoints
from gec_study.models.pretrained.based import BasedCheckpoint
from gec_study.models.pretrained.decoder_only.network import DecoderOnlyNetwork
from gec_study.models.pretrained.lora.layers import add_adapter, store_only_trained

# Says how to prompt the model, for a program that does without gec-study.
PROMPT = "prompt.json"


def export_based(checkpoint: Path, config: dict[str, Any], folder: Path) -> None:
    based = BasedCheckpoint.of(config)
    if not based.trained:
        raise GecStudyError(
            f"This is {based.model.name} as it was published, so it has no weights of its own to "
            "export. Pass --mlflow to write it with its prompt as an MLflow model."
        )
    network: Any = based.base(checkpoint)[0]
    layers = add_adapter(network, based.lora) if based.lora else {}
    store_only_trained(network if based.lora else network.float())
    checkpoints.load_weights(checkpoint, network)
    folder.mkdir(parents=True, exist_ok=True)
    prompt = _prompt(network, based)
    if based.lora:
        _write_adapter(network, layers, based, folder)
        # `gec-study correct` looks here. transformers would misread a config.json beside peft's.
        shutil.copytree(checkpoint, folder / "checkpoint", copy_function=shutil.copyfile)
    else:
        task = {"unit": based.unit, "shape": config["shape"]}
        network.model.config.task_specific_params = {"correction": task}
        network.model.save_pretrained(folder)
        network.prompt.pieces.tokenizer.save_pretrained(folder)
    (folder / PROMPT).write_text(json.dumps(prompt, indent=2), encoding="utf-8")


def _prompt(network: Any, based: BasedCheckpoint) -> dict[str, Any]:
    if not isinstance(network, DecoderOnlyNetwork):
        before, after, marks = network.prefix(based.model.prompt), "", True
    else:
        before, after = map(
            network.prompt.pieces.plain, (network.prompt.before, network.prompt.after)
        )
        marks = bool(network.prompt.start)
    return {"before": before, "after": after, "add_special_tokens": marks}


def _write_adapter(
    network: Any, layers: dict[str, str], based: BasedCheckpoint, folder: Path
) -> None:
    import peft

    assert based.lora is not None
    state, name = network.state_dict(), based.model.name
    weights = {
        f"base_model.model.{theirs}.{part}.weight": state[f"{ours}.{part}.default.weight"]
        for ours, theirs in layers.items()
        for part in ("lora_A", "lora_B")
    }
    save_file(weights, folder / "adapter_model.safetensors", {"format": "pt"})
    peft.LoraConfig(
        task_type="CAUSAL_LM" if isinstance(network, DecoderOnlyNetwork) else "SEQ_2_SEQ_LM",
        base_model_name_or_path=name,
        revision=None if Path(name).is_absolute() else based.identity,
        # What follows a layer's number names that part in every layer.
        target_modules=sorted({re.sub(r".*\.\d+\.", "", theirs) for theirs in layers.values()}),
        fan_in_fan_out=network.get_submodule(next(iter(layers))).fan_in_fan_out,
        inference_mode=True,
        **based.lora.for_peft(),
    ).save_pretrained(str(folder))
