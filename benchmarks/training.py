"""The rows on training. Every side gets the same batches of W&I+LOCNESS."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from benchmarks.material import Material
from benchmarks.timing import race
from gec_study import JointARNAR
from gec_study.models.devices import autocast
from gec_study.models.subwords import PAD
from gec_study.training.loop import Trainer

Group = list[np.ndarray]


def updates(trainer: Trainer, material: Material) -> list[Group]:
    count = 20 if material.trained else 3 if material.device.type == "cpu" else 6
    order, size = trainer.batches.epoch(seed=1, number=0), trainer.recipe.accumulate
    return [order[start : start + size] for start in range(0, count * size, size)]


def joint_step(material: Material) -> dict[str, np.ndarray]:
    joint = replace(material, model=material.model.but(objective=JointARNAR(0.2, 0.5))).trainer()
    plain = material.trainer()
    sides = {"joint": joint.update, "plain": plain.update}
    times = race(sides, updates(plain, material), material.rounds)
    return {"": times["joint"] / times["plain"]}


def training(material: Material) -> dict[str, np.ndarray]:
    from benchmarks.peers import in_transformers

    ours: Any = material.trainer()
    peer, recipe = in_transformers(ours.network), ours.recipe
    optimizer = torch.optim.AdamW(peer.parameters(), 1e-4, (0.9, 0.98), weight_decay=0, fused=True)

    def update_peer(group: Group) -> None:
        tokens = sum(map(ours.batches.tokens, group))
        for indices in group:
            batch = ours.batches.load(indices, material.device)
            with autocast(material.device, material.precision):
                logits = peer(
                    input_ids=batch.source.padded,
                    attention_mask=batch.source.layout.present,
                    decoder_input_ids=batch.target.shifted().padded,
                    use_cache=False,
                ).logits
                loss = F.cross_entropy(
                    logits.flatten(0, 1),
                    batch.target.padded.flatten(),
                    ignore_index=PAD,
                    reduction="sum",
                    label_smoothing=recipe.label_smoothing,
                )
            (loss / tokens).backward()
        torch.nn.utils.clip_grad_norm_(peer.parameters(), recipe.clip_norm)
        optimizer.step()
        optimizer.zero_grad()

    groups = updates(ours, material)
    times = race({"ours": ours.update, "peer": update_peer}, groups, material.rounds)
    tokens = sum(ours.batches.tokens(indices) for group in groups for indices in group)
    print(f"  {tokens / np.median(times['ours']):,.0f} target tokens a second")
    return {"": times["peer"] / times["ours"]}
