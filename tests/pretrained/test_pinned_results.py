"""As tests/steps/test_pinned_results.py, for the steps that need a pretrained model."""

import json
from pathlib import Path

from gec_study import Pretrained, Store
from gec_study.steps.description import content_hash
from gec_study.steps.pretrained import PretrainedFiles, PromptCheckpoint


def test_results_are_those_of_their_versions_and_each_field_is_in_the_key(tiny_decoder, tmp_path):
    store, model = Store(tmp_path), Pretrained(tiny_decoder(), prompt="Fix:")
    files = PretrainedFiles(model.name, None, "word")
    prompt = PromptCheckpoint(model, files)
    config = json.loads((store.build(prompt) / "checkpoint/config.json").read_text())
    stored = store.manifest(files)
    assert (files.version, stored["facts"]) == (1, {"pieces": 400, "parameters": 16720})
    weights = stored["files"]["decoder-only/model.safetensors"]["sha256"]
    assert weights == content_hash(Path(model.name, "model.safetensors"))
    shape = {"prompt": "Fix:", "system_prompt": "", "examples": []}
    assert (prompt.version, config["format"], config["trained"]) == (1, 2, False)
    assert ({name: config["shape"][name] for name in shape}, config["lora"]) == (shape, None)
    assert config["base"]["step"] == files.key

    assert files.key != files.but(unit="char").key
    assert prompt.key != prompt.but(model=model.but(prompt="Mend:")).key
    assert prompt.key != prompt.but(files=files.but(unit="char")).key
