import string

import pytest
import tokenizers
import torch
import transformers
from huggingface_hub import snapshot_download

from gec_study import Dataset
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


CHAT = (
    "{% for m in messages %}<|{{ m.role }}|>\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>\n{% endif %}"
)


@pytest.fixture(scope="session")
def tiny_decoder(tmp_path_factory):
    """Makes the folder of a minute random decoder-only model, with a tokeniser learnt here."""
    learnt = tokenizers.Tokenizer(tokenizers.models.BPE())
    learnt.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    learnt.decoder = tokenizers.decoders.ByteLevel()
    special = ["<|end|>", "<|system|>", "<|user|>", "<|assistant|>"]
    text = Dataset("practice-train").load().sources[:300]
    # Only ASCII, so that whatever a random model writes is text.
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=400, show_progress=False, special_tokens=special
    )
    learnt.train_from_iterator([*text, string.printable], trainer)

    def make(kind="llama", template=CHAT, dtype=torch.float32, **changes):
        folder = tmp_path_factory.mktemp(kind)
        shape = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
        shape |= {"num_attention_heads": 4, "initializer_range": 0.3, "vocab_size": 400}
        shape |= {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
        if kind not in ("gpt2", "gpt_neox"):
            shape |= {"num_key_value_heads": 2, "head_dim": 4}
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, **shape | changes)
        transformers.AutoModelForCausalLM.from_config(config).to(dtype).save_pretrained(folder)
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizers.Tokenizer.from_str(learnt.to_str()),
            eos_token="<|end|>",
            chat_template=template,
        ).save_pretrained(folder)
        return folder

    return make
