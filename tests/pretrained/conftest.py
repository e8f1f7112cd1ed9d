import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from gec_study.models.pretrained.conversion import convert
from gec_study.models.pretrained.hub import TOKENIZER_FILES, WEIGHT_FILES


@pytest.fixture(scope="session")
def published():
    def fetch(name, weights=True):
        try:
            return snapshot_download(name, allow_patterns=TOKENIZER_FILES + WEIGHT_FILES * weights)
        except OSError:
            pytest.skip(f"needs {name} from Hugging Face")

    return fetch


@pytest.fixture(scope="session")
def tiny(published, tmp_path_factory):
    """Folders of minute random models of each family, with the families' real tokenisers."""
    t5 = {"d_model": 16, "d_kv": 4, "num_heads": 2, "d_ff": 24, "num_layers": 1}
    bart = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 2, "init_std": 0.3}
    for side in ("encoder", "decoder"):
        bart |= {f"{side}_attention_heads": 2, f"{side}_ffn_dim": 24}
    t5["decoder_start_token_id"] = 0
    kinds = {
        "t5": (transformers.T5Config(**t5), "google/flan-t5-small"),
        "mt5": (transformers.MT5Config(vocab_size=32128, **t5), "google-t5/t5-small"),
        "bart": (transformers.BartConfig(**bart), "facebook/bart-base"),
    }
    root = tmp_path_factory.mktemp("tiny")
    for kind, (config, tokenizer) in kinds.items():
        torch.manual_seed(0)
        transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(root / kind)
        source = published(tokenizer, weights=False)
        transformers.AutoTokenizer.from_pretrained(source).save_pretrained(root / kind)
    return {kind: root / kind for kind in kinds}


@pytest.fixture(scope="session")
def pieces_of(tiny, tmp_path_factory):
    return {k: convert(tiny[k], tmp_path_factory.mktemp(k), "word")[0] for k in ("t5", "bart")}
