"""How long a step will take, judged by the like steps that a home has built."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gec_study.home.manifests import seconds_taken
from gec_study.steps.step import Facts, Step

# These change a step's result but hardly its time.
_IDLE = ("seed", "noise", "edits", "index", "name")
_SHAPES_A_BATCH = ("batch_tokens", "accumulate", "optimizer", "max_length")


class Pace:
    """Estimates from earlier steps built on `device`, by default that of the latest training."""

    def __init__(self, manifests: Iterable[Facts], device: str = "auto") -> None:
        ordered = sorted(manifests, key=lambda manifest: manifest["ended"])
        trained_on = [each["device"] for each in ordered if each["settings"]["kind"] == "Train"]
        self.device = ["cpu", *trained_on][-1] if device == "auto" else device
        self._rates: dict[tuple[str, str], list[float]] = defaultdict(list)
        for manifest in ordered:
            likeness, amount = _measure(manifest["settings"], manifest["facts"])
            self._rates[likeness, manifest["device"]].append(seconds_taken(manifest) / amount)

    def seconds(self, step: Step) -> list[float]:
        """One figure for each like step, and none if there has been none."""
        if not self._rates:
            return []
        likeness, amount = _measure(step.settings(), {})
        rates = self._rates.get((likeness, self.device if step.uses_gpu else "cpu"), [])
        return [rate * amount for rate in rates]


def _measure(settings: Facts, facts: Facts) -> tuple[str, float]:
    """What steps of one speed have in common, and how much work this one is."""
    likeness, amount = _similarity_key(settings), 1.0
    if settings["kind"] == "Train":
        likeness, amount = _training(settings, facts)
    elif settings["kind"] == "Shard":
        size = likeness.pop("shard_size")
        left = likeness["clean"].pop("sentences") - settings["index"] * size
        amount = facts.get("pairs") or min(size, left)
    elif settings["kind"] == "Decode" and isinstance(members := likeness["model"], list):
        if all(member == members[0] for member in members):
            likeness["model"], amount = members[0], len(members)
    elif settings["kind"] == "Score":
        likeness["output"] = likeness["output"]["data"]
    return json.dumps(likeness, sort_keys=True), amount


def _training(settings: Facts, facts: Facts) -> tuple[Facts, float]:
    recipe, data = settings["recipe"], settings["data"]
    amount = recipe["epochs"] or facts.get("update") or recipe["updates"]
    if recipe["epochs"] and recipe["patience"] and "best_epoch" in facts:
        amount = min(amount, facts["best_epoch"] + recipe["patience"])
    parts = data if isinstance(data, list) else [data]
    corpora = [_similarity_key(part.get("clean", part)) for part in parts]
    if all(corpus.get("kind") == "SeedCorpus" for corpus in corpora):
        copies = (part.get("copies", 1) for part in parts)
        sentences = sum(c.pop("sentences") * n for c, n in zip(corpora, copies, strict=True))
        amount *= sentences if recipe["epochs"] else 1
        corpora = [each for index, each in enumerate(corpora) if each not in corpora[:index]]
    likeness = _network(settings) | {
        "data": corpora,
        "counts": "epochs" if recipe["epochs"] else "updates",
        "keep_unchanged": settings["keep_unchanged"],
        "objective": settings["objective"]["kind"],
        "batches": [recipe[name] for name in _SHAPES_A_BATCH],
    }
    return likeness, amount


def _similarity_key(settings: Facts) -> Facts:
    def brief(value: Any) -> Any:
        if isinstance(value, list):
            return [brief(each) for each in value]
        if not isinstance(value, dict):
            return value
        return _network(value) if value.get("kind") == "Train" else _similarity_key(value)

    return {name: brief(value) for name, value in settings.items() if name not in _IDLE}


def _network(training: Facts) -> Facts:
    """A model counts by its shape alone, however it was trained."""
    vocabulary = training["vocabulary"] or {}
    # A pretrained model's size is known only by its files, which stand as its vocabulary.
    return {"shape": training["model"], "pieces": vocabulary.get("size", vocabulary)}
