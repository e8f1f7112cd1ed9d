"""The small trainings that are compared. A new architecture, family or objective gets one here."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from benchmarks.gpu_check.running import require
from gec_study import (
    CMLM,
    CNN,
    JANUS,
    LSTM,
    Dataset,
    JointARNAR,
    LoRA,
    MaskedLM,
    Pretrained,
    Recipe,
    Tagger,
    Train,
    Transformer,
    Vocabulary,
)
from gec_study.models.pretrained.hub import ENCODERS

TRAIN, DEV = (
    Dataset("practice-train").sample(600),
    Dataset("practice-dev", metric="plain").sample(16),
)
SIZE = 320
SHAPE: dict[str, Any] = {"layers": 1, "width": 64, "feed_forward": 64, "heads": 4}
SHAPE |= {"norm": "pre", "start": "copying"}
BASE = Train(
    data=TRAIN,
    dev=DEV,
    vocabulary=Vocabulary(TRAIN, SIZE),
    model=Transformer(**SHAPE),
    recipe=Recipe(
        updates=40, learning_rate=8e-3, warmup=5, schedule="linear", batch_tokens=400, dropout=0
    ),
)
CHAT_TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}<s>assistant\n"
)
_BART = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1}
_BART |= {f"{side}_attention_heads": 2 for side in ("encoder", "decoder")}
_BART |= {f"{side}_ffn_dim": 64 for side in ("encoder", "decoder")}
CONFIGS: dict[str, dict[str, Any]] = {
    "t5": {"d_model": 32, "d_kv": 16, "num_heads": 2, "d_ff": 64, "num_layers": 1},
    "bart": _BART,
    "roberta": {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
    | {"num_attention_heads": 2},
    "llama": {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1}
    | {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.2},
}


def pretrained(kind: str, folder: Path) -> Pretrained:
    return Pretrained(random_model(kind, folder), prompt="Fix:")


def random_model(kind: str, folder: Path) -> str:
    """A small random model as transformers writes it, so that no network is needed."""
    require("transformers", "peft")
    if not (folder / kind / "tokenizer.json").exists():
        _write_random_model(kind, folder / kind)
    return str(folder / kind)


def _write_random_model(kind: str, folder: Path) -> None:
    import tokenizers
    import transformers

    transformers.logging.disable_progress_bar()
    learnt = tokenizers.Tokenizer(tokenizers.models.BPE())
    learnt.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    learnt.decoder = tokenizers.decoders.ByteLevel()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "<extra_id_0>", "<extra_id_1>"]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=SIZE, special_tokens=special, show_progress=False
    )
    learnt.train_from_iterator([*TRAIN.load().sources, "Fix: user assistant\n"], trainer)
    ids = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    config = transformers.AutoConfig.for_model(kind, vocab_size=SIZE, **ids, **CONFIGS[kind])
    torch.manual_seed(0)
    if config.is_encoder_decoder:
        model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    elif kind in ENCODERS:
        model = transformers.AutoModel.from_config(config)
    else:  # as such models are published
        model = transformers.AutoModelForCausalLM.from_config(config).bfloat16()
    model.save_pretrained(folder)
    roles = dict(zip(("cls", "pad", "sep", "unk", "mask"), special, strict=False))
    named: dict[str, Any] = {f"{role}_token": roles[role] for role in roles if kind in ENCODERS}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=learnt, eos_token="</s>", chat_template=CHAT_TEMPLATE, **named
    ).save_pretrained(folder)


TRAININGS: dict[str, Callable[[Path], Train]] = {
    "Transformer": lambda _: BASE,
    "LSTM": lambda _: BASE.but(model=LSTM(width=64, tied=True, attention="location")),
    "CNN": lambda _: BASE.but(model=CNN(layers=2, width=64, output_width=None)),
    "T5": lambda folder: BASE.but(model=pretrained("t5", folder)),
    "BART": lambda folder: BASE.but(model=pretrained("bart", folder)),
    "CMLM": lambda _: BASE.but(model=CMLM(**SHAPE), objective=MaskedLM()),
    "JANUS": lambda _: BASE.but(objective=JANUS()),
    "joint objective": lambda _: BASE.but(objective=JointARNAR(0.2, 0.5, max_lambda=0.5)),
    "LoRA": lambda folder: BASE.but(model=pretrained("llama", folder), lora=LoRA(4)),
    "Tagger": lambda _: BASE.but(model=Tagger(layers=1, width=64, feed_forward=64, tags=40)),
    "pretrained tagger": lambda folder: BASE.but(
        model=Tagger(random_model("roberta", folder), tags=40)
    ),
    "dropout, edit weight, mean of checkpoints": lambda _: BASE.but(
        recipe=BASE.recipe.but(
            dropout=0.1, source_dropout=0.05, edit_weight=3, averaged_checkpoints=2
        )
    ),
    "Adafactor, scoring dev": lambda _: BASE.but(
        recipe=BASE.recipe.but(optimizer="adafactor", accumulate=2, scored_sentences=4)
    ),
}
