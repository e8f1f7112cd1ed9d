"""A fine-tuned model as a folder that transformers loads, and back."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file

from gec_study.errors import GecStudyError
from gec_study.models import checkpoint as checkpoints
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.adapter_checkpoint import TASK, task_of
from gec_study.models.pretrained.network import PretrainedNetwork
from gec_study.models.pretrained.tokenizer import SUMMARY, PretrainedPieces
from gec_study.models.subwords import END, START
from gec_study.models.weights import CONFIG


def export(checkpoint: Path, folder: Path) -> None:
    """The prompt goes where T5's own prefixes stand: `task_specific_params` in the config."""
    described = json.loads((checkpoint / CONFIG).read_bytes())
    if "base" in described:
        from gec_study.models.pretrained.peft_export import export_adapter

        export_adapter(checkpoint, described, folder)
        return
    if described.get("model_type") in hub.DECODER_ONLY:
        raise GecStudyError(f"transformers loads {checkpoint} as it is. Copy the folder.")
    network, pieces = checkpoints.load(checkpoint, torch.device("cpu"))
    if not isinstance(network, PretrainedNetwork) or not isinstance(pieces, PretrainedPieces):
        network.export(checkpoint, folder)
        return
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in pieces.files.items():
        if name != SUMMARY:
            (folder / name).write_bytes(content)

    prompt = described.get("shape", {}).get("prompt", "")
    task = task_of(described) or {"prefix": network.prefix(prompt), "unit": pieces.unit}
    config = json.loads(pieces.files["config.json"])
    config |= {"task_specific_params": {TASK: task}, "dtype": "float32", "torch_dtype": "float32"}
    (folder / "config.json").write_text(json.dumps(config, indent=2), encoding="utf-8")

    # The original's settings may forbid repeated words, as suits a summary.
    start, end = pieces.theirs[START], pieces.theirs[END]
    generation = {"decoder_start_token_id": start, "eos_token_id": end, "max_length": 512}
    generation["pad_token_id"] = pieces.config["pad_token_id"]
    if network.target_prefix:
        generation |= {"decoder_start_token_id": end, "forced_bos_token_id": start}
    (folder / "generation_config.json").write_text(json.dumps(generation), encoding="utf-8")

    weights = network.state_dict()
    theirs: dict[str, torch.Tensor] = {}
    for ours, names in network.their_names():
        joined = weights[ours][pieces.ours] if ours in network.by_piece else weights[ours]
        parts = (joined[None] if ours == "output_bias" else joined).chunk(len(names))
        theirs |= {name: part.clone() for name, part in zip(names, parts, strict=True)}
    save_file(theirs, folder / "model.safetensors", {"format": "pt"})
