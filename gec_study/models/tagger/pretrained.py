"""A tagger over a pretrained encoder. It is transformers' own token classifier."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from gec_study.models.interface import SearchLengths
from gec_study.models.pretrained.loading import token_classifier
from gec_study.models.pretrained.tokenizer import FOLDER, SUMMARY
from gec_study.models.sentences import Sentences
from gec_study.models.tagger.network import FIRST_KEEP_LOGIT, TagNetwork
from gec_study.models.tagger.tags import KEEP
from gec_study.models.weights import CONFIG, OWN_CONFIG, WEIGHTS

# RoBERTa's positions start at 2.
UNUSED_POSITIONS = 2


class PretrainedTagger(TagNetwork):
    theirs: Tensor

    def __init__(self, pieces: Any, dropout: float) -> None:
        super().__init__()
        config = json.loads(pieces.subwords.files[CONFIG])
        config |= {name: dropout for name in config if "dropout" in name}
        labels = list(map(str, pieces.tags.tags))
        config["id2label"] = dict(enumerate(labels))
        config["label2id"] = {label: index for index, label in enumerate(labels)}
        self.model = token_classifier(config)
        self.model.classifier.bias.data[KEEP] = FIRST_KEEP_LOGIT
        self.register_buffer("theirs", torch.tensor(pieces.subwords.theirs), persistent=False)
        longest = self.model.config.max_position_embeddings - UNUSED_POSITIONS
        self.search_lengths = SearchLengths(longest_source=longest)

    def load_encoder(self, folder: Path) -> None:
        """A pooler or another task's head is left out."""
        stored, encoder = load_file(folder / WEIGHTS), self.model.base_model
        encoder.load_state_dict({name: stored[name] for name in encoder.state_dict()})

    def tag_logits(self, source: Sentences) -> Tensor:
        ids, layout = self.theirs[source.padded], source.layout
        return layout.pack(self.model(input_ids=ids, attention_mask=layout.present).logits)

    # The stored names are transformers' own, so an export shares the checkpoint's weights file.
    def state_dict(self, *values: Any, **named: Any) -> Any:
        return self.model.state_dict(*values, **named)

    def load_state_dict(self, *values: Any, **named: Any) -> Any:
        return self.model.load_state_dict(*values, **named)

    def export(self, checkpoint: Path, folder: Path) -> None:
        shutil.copytree(checkpoint, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for file in (checkpoint / FOLDER).iterdir():
            if file.name != SUMMARY:
                shutil.copyfile(file, folder / file.name)
        config = self.model.config.to_diff_dict() | {"architectures": [type(self.model).__name__]}
        own = json.loads((checkpoint / CONFIG).read_bytes())
        config[OWN_CONFIG] = own.get(OWN_CONFIG, own)
        (folder / CONFIG).write_text(json.dumps(config, indent=2), encoding="utf-8")
