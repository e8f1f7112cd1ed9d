"""The search with transformers' trainer and `generate`, Optuna, and ERRANT's two commands.

`python with_transformers.py FOLDER RATE…` runs a trial for each rate. Processes share the study.
"""

import json
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import optuna
import sentencepiece
import torch
import transformers
from torch.nn.utils.rnn import pad_sequence

folder = Path(sys.argv[1])
settings = json.loads((folder / "settings.json").read_bytes())
config = transformers.AutoConfig.from_pretrained(folder / "model")
pieces = sentencepiece.SentencePieceProcessor(str(folder / "subwords.model"))


def padded(rows: list[list[int]], filler: int = config.pad_token_id) -> torch.Tensor:
    return pad_sequence(list(map(torch.tensor, rows)), batch_first=True, padding_value=filler)


def inputs(sources: list[list[int]]) -> dict[str, torch.Tensor]:
    ids = padded(sources)
    return {"input_ids": ids, "attention_mask": ids != config.pad_token_id}


def collate(pairs: list[dict[str, list[int]]]) -> dict[str, torch.Tensor]:
    labels = [pair["labels"] for pair in pairs]
    shifted = padded([[config.decoder_start_token_id, *row[:-1]] for row in labels])
    targets = {"labels": padded(labels, -100), "decoder_input_ids": shifted}
    return inputs([pair["input_ids"] for pair in pairs]) | targets


def train(learning_rate: float, output: Path) -> Any:
    arguments = transformers.TrainingArguments(
        str(output),
        learning_rate=learning_rate,
        train_sampling_strategy="group_by_length",
        optim="adamw_torch_fused",
        adam_beta2=0.98,
        eval_strategy="epoch",
        save_strategy="epoch",
        use_cpu=True,
        **settings["training"],
    )
    trainer = transformers.Trainer(
        transformers.AutoModelForSeq2SeqLM.from_pretrained(folder / "model"),
        arguments,
        data_collator=collate,
        train_dataset=settings["train"],
        eval_dataset=sorted(settings["dev"], key=lambda pair: len(pair["input_ids"])),
    )
    trainer.train()
    return trainer.model


def correct(model: Any) -> list[str]:
    lines = (folder / "dev.src").read_text("utf-8").splitlines()
    sources = pieces.encode(lines, add_eos=True)
    order = sorted(range(len(lines)), key=lambda index: len(sources[index]))
    size = settings["search_batch"]
    for start in range(0, len(order), size):
        chosen = order[start : start + size]
        batch = inputs([sources[index] for index in chosen])
        longest = int(1.5 * batch["input_ids"].shape[1]) + 10
        written = model.eval().generate(**batch, num_beams=5, max_new_tokens=longest)
        for index, ids in zip(chosen, written.tolist(), strict=True):
            lines[index] = pieces.decode(ids)
    return lines


def run(command: str, *arguments: str | Path) -> str:
    return subprocess.check_output([Path(sys.executable).with_name(command), *arguments], text=True)


def score(lines: list[str], output: Path) -> float:
    text, edits = output / "dev.txt", output / "dev.m2"
    text.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    run("errant_parallel", "-orig", folder / "dev.src", "-cor", text, "-out", edits)
    table = run("errant_compare", "-hyp", edits, "-ref", folder / "dev.m2")
    return float(table.partition("F0.5\n")[2].split()[5])


def objective(trial: optuna.Trial) -> float:
    output, began = folder / f"trial-{trial.number}", time.monotonic()
    model = train(trial.suggest_float("learning_rate", 1e-5, 1e-2, log=True), output)
    trained = time.monotonic()
    lines = correct(model)
    decoded = time.monotonic()
    value = score(lines, output)
    seconds = [trained - began, decoded - trained, time.monotonic() - decoded]
    trial.set_user_attr("seconds", seconds)
    return value


study = optuna.load_study(study_name="bench", storage=f"sqlite:///{folder}/optuna.db")
warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
optuna.logging.set_verbosity(optuna.logging.WARNING)
for rate in sys.argv[2:]:
    fixed = {"learning_rate": float(rate)}
    study.sampler = optuna.samplers.PartialFixedSampler(fixed, optuna.samplers.TPESampler())
    study.optimize(objective, n_trials=1)
