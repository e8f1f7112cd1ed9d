"""The stages of a model's training: measured if they have run, and otherwise estimated."""

import math

from gec_study.corpora.dataset import Dataset
from gec_study.steps.store import Store
from gec_study.steps.train import Train
from gec_study.study.budgets import Stage, last_fall
from gec_study.study.sizes import training_size
from gec_study.training.curves import read_points, share_done

# A batch is as wide as its longest sentence on either side, so not all of it is target pieces.
TARGET_SHARE_OF_A_BATCH = 0.95


def stages_of(model: Train, store: Store) -> list[Stage]:
    """In the order of training. Empty if the size of some stage's data cannot be told."""
    earlier = [] if model.init is None else stages_of(model.init, store)
    own = _measured(model, store) if store.has(model) else planned_stage(model)
    return [] if own is None or (model.init and not earlier) else [*earlier, own]


def planned_stage(model: Train) -> Stage | None:
    if (size := training_size(model)) is None:
        return None
    recipe = model.recipe
    batches = math.ceil(size.pieces / (recipe.batch_tokens * TARGET_SHARE_OF_A_BATCH))
    per_epoch = max(1, math.ceil(batches / recipe.accumulate))
    epochs = (updates := recipe.planned(per_epoch)) / per_epoch
    return Stage(*_data(model), epochs, updates, round(epochs * size.pieces), recipe.warmup)


def _measured(model: Train, store: Store) -> Stage:
    facts, folder = store.manifest(model)["facts"], store.path(model)
    points = (point for point in read_points(folder) if "dev/loss" in point["values"])
    evaluated = {point["update"]: point["values"] for point in points}
    losses = {update: values["dev/loss"] for update, values in evaluated.items()}
    best = min(losses, key=losses.__getitem__, default=facts["update"])
    return Stage(
        *_data(model),
        # The first release counted only whole epochs, and did not store how many it made.
        facts.get("epochs") or (model.recipe.epochs or 0) * share_done(folder),
        facts["update"],
        facts["tokens"],
        model.recipe.warmup,
        best,
        evaluated.get(best, {}).get("train/lambda"),
        last_fall(losses),
    )


def _data(model: Train) -> tuple[str, bool]:
    names = (c.name if isinstance(c, Dataset) else c.short_label for c in model.corpora)
    return " + ".join(names), any(isinstance(corpus, Dataset) for corpus in model.corpora)
