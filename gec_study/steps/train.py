"""The one training step: correctors, back-translation models, pre-training and fine-tuning."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.sizes import size_of
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.models.architecture import Architecture, NetworkSize, Start
from gec_study.models.pretrained.lora import LoRA
from gec_study.settings import added_later
from gec_study.steps.description import UNDESCRIBED, held_by
from gec_study.steps.dev_sample import DevSample
from gec_study.steps.prepare import (
    AnyVocabulary,
    Encode,
    GeneratedPairs,
    Recode,
    start_of,
    vocabulary_for,
)
from gec_study.steps.pretrained import CHECKPOINT as CHECKPOINT
from gec_study.steps.step import Facts, Step, Use, Work
from gec_study.steps.workload import BYTES_A_WEIGHT, JOINT_COST, Device, Workload
from gec_study.training.curves import DEV_LOSS, WatchedCurve
from gec_study.training.objectives import CrossEntropy, Objective
from gec_study.training.recipe import Recipe
from gec_study.user_code.origin import is_users
from gec_study.user_code.saving import saved

if TYPE_CHECKING:
    import torch

    from gec_study.training.batching import MakeBatch
    from gec_study.training.process_group import ProcessGroup

PLAIN = CrossEntropy()
# A batch is as wide as its longest sentence on either side, so not all of it is target tokens.
TARGET_SHARE_OF_A_BATCH = 0.95


@dataclass(frozen=True, kw_only=True)
class Train(Step):
    """Trains `model` on `data`, one corpus or several, and keeps the best checkpoint on `dev`.

    `reverse` swaps the sides, for a back-translation model. `init` gives the starting weights.
    `keep_unchanged` is the share of real pairs without an error that it learns from too.
    A `Pretrained` model brings its own vocabulary, which replaces any that is given. With `lora`
    its weights are frozen, and an adapter is trained and stored. A search prunes it by `prune_by`,
    "loss" or "score", which by default is the recipe's `choose_by`.
    """

    data: Dataset | GeneratedPairs | tuple[Dataset | GeneratedPairs, ...]
    dev: Dataset
    vocabulary: AnyVocabulary = None  # type: ignore[assignment]
    model: Architecture
    recipe: Recipe
    objective: Objective = PLAIN
    seed: int = 1
    reverse: bool = False
    keep_unchanged: bool | float = False
    init: "Train | None" = None
    lora: LoRA | None = added_later(None)
    prune_by: str = field(default="", metadata=UNDESCRIBED)

    uses_gpu = True
    resumes = trains = True

    def __post_init__(self) -> None:
        # One corpus and a tuple of that one are the same training.
        data = self.corpora[0] if len(self.corpora) == 1 else self.corpora
        object.__setattr__(self, "data", data)
        self._expect("data", bool(self.corpora), "a Dataset, or pseudo data")
        if is_users(type(self.model)):
            saved(self.model)  # now, because a worker has no source to save
        vocabulary = vocabulary_for(self.model, self.vocabulary, [*self.data_uses()], self.dev.unit)
        object.__setattr__(self, "vocabulary", vocabulary)
        self._expect("vocabulary", self.vocabulary is not None, "a Vocabulary")
        self._expect_whole("seed", least=0)
        if self.keep_unchanged in (0, 1):
            object.__setattr__(self, "keep_unchanged", bool(self.keep_unchanged))
        self._expect_within("keep_unchanged", "[0, 1]")
        usable = self.recipe.edit_weight == 1 or self.objective.weighs_tokens
        self._expect("objective", usable, "one that sets weighs_tokens, or no edit_weight")
        adaptable = bool(self.model.published_model) and self.model.autoregressive
        self._expect("model", not self.lora or adaptable, "a Pretrained model for LoRA")
        if wanted := self.objective.needs(self.model):
            self._expect("model", False, f"{wanted}: {self.objective} needs its decoder")
        self._expect("model", self.model.autoregressive or not self.reverse, "one with beam search")
        scores = bool(self.recipe.scored_sentences)
        self._expect("recipe", not (scores and self.reverse), "no scored_sentences with reverse")
        self._expect_one_of("prune_by", ("", "loss", "score"))
        usable = scores or self.prune_by != "score"
        self._expect("prune_by", usable, "'score' only with a recipe that has scored_sentences")
        for dataset in (*self.datasets(), *self.vocabulary.datasets()):
            if dataset.role == "test":
                raise GecStudyError(
                    f"{dataset.name} is a test set, so no model may learn from it or be chosen by "
                    "it. Use a training or dev set, and list this one in the study's `tests`."
                )
        self.check_language_of(self.dev, "Give a dev set in its language, as dev=.")
        if self.init is not None:
            self._expect("model", self.model == self.init.model, f"its init's {self.init.model}")
            self._expect("lora", self.lora == self.init.lora, f"its init's {self.init.lora!r}")
            if self.init.vocabulary != self.vocabulary:
                raise GecStudyError(
                    f"'{self.init.label}' has another vocabulary than '{self.label}'. "
                    "Give both the same Vocabulary."
                )

    @property
    def languages(self) -> set[str]:
        """Of the sets that it, or any model or pseudo data before it, was made from."""
        made = [each for each in (*self.corpora, self.init) if isinstance(each, Step)]
        return {data.language for data in self.data_uses()}.union(*map(_languages_behind, made))

    def check_language_of(self, data: Dataset, remedy: str) -> None:
        """A pretrained model may know languages that it was not fine-tuned on."""
        known = self.languages or {self.dev.language}
        if data.language not in known and not self.model.published_model:
            raise GecStudyError(
                f"{data.name} has the language {data.language!r}, but '{self.label}' learns only "
                f"{' and '.join(map(repr, sorted(known)))}. {remedy}"
            )

    def fine_tune(self, data: Dataset, recipe: Recipe, objective: Objective = PLAIN) -> "Train":
        """Go on from this model's best weights. The optimiser starts afresh."""
        return self.but(init=self, data=data, recipe=recipe, objective=objective)

    @property
    def corpora(self) -> tuple[Dataset | GeneratedPairs, ...]:
        return tuple(self.data) if isinstance(self.data, tuple | list) else (self.data,)

    @property
    def data_label(self) -> str:
        return " + ".join(c.short_label if isinstance(c, Step) else c.name for c in self.corpora)

    @property
    def label(self) -> str:
        model = f"{self.model.title} {'back-translator' if self.reverse else 'corrector'}"
        objective = "" if self.objective == PLAIN else f", {self.objective}"
        verb = "fine-tune" if self.init or self.model.published_model else "train"
        lora = f", {self.lora}" if self.lora else ""
        return f"{verb} {model} on {self.data_label}{objective}{lora}, seed {self.seed}"

    def check(self) -> None:
        if is_users(type(self.model)) and (problem := saved(self.model).problem):
            warn(
                f"The code of {self.model.title} cannot be saved with its checkpoints, because "
                f"{problem}. The study runs, but `correct` and the logged model will not.",
                GecStudyWarning,
                stacklevel=1,
            )
        masking = str(self.objective) if self.objective.fills_masks else ""
        self.model.check_training(self.dev.unit, self.lora, self.recipe.max_length, masking)
        usable = not self.recipe.source_dropout or self.model.reads_masks
        self._expect(
            "recipe", usable, f"no source_dropout, as {self.model.title} has no mask token"
        )
        if self._dev_sample and not self.dev.missing():
            self._dev_sample.check()

    def outside_facts(self) -> Facts:
        chooses = self.recipe.choose_by == "score"
        return (
            {"scorer": sample.metric.identity()} if chooses and (sample := self._dev_sample) else {}
        )

    @property
    def _dev_sample(self) -> DevSample | None:
        size = self.recipe.scored_sentences
        return DevSample(self.dev.sample(size), self.model.writes_ordinary_text) if size else None

    def data_uses(self) -> dict[Dataset, Use]:
        return {corpus: "train" for corpus in self.corpora if not isinstance(corpus, Step)}

    def cost(self, facts: Facts) -> dict[str, float]:
        return {"training_seconds": facts["seconds"]}

    def result_path(self, folder: Path) -> Path:
        return folder / CHECKPOINT

    @property
    def watched_curve(self) -> WatchedCurve:
        dev = self.dev.name if self.dev.missing() else self.dev.identity()
        if (sample := self._dev_sample) and (self.prune_by or self.recipe.choose_by) == "score":
            scored = dev, self.recipe.scored_sentences
            return WatchedCurve(sample.key, True, scored, self.recipe.epochs)
        scale = self.vocabulary.key, dev, self.recipe.max_length
        return WatchedCurve(DEV_LOSS, scale=scale, epochs=self.recipe.epochs)

    def artifact_files(self, folder: Path) -> list[Path]:
        return [folder / CHECKPOINT]

    def brief_settings(self) -> Facts:
        settings = self.settings() | {"init": self.init and self.init.label}
        if any(isinstance(corpus, Step) for corpus in self.corpora):
            settings["data"] = [getattr(c, "label", None) or repr(c) for c in self.corpora]
        return settings

    @property
    def network_size(self) -> NetworkSize | None:
        return self.model.network_size(self.vocabulary.known_size or 0)

    def planned(self) -> tuple[float, int, int] | None:
        """Its epochs, updates and target tokens, as far as they can be told before it runs."""
        parts = [
            corpus.expected_size(self.vocabulary)
            if isinstance(corpus, Step)
            else size_of(corpus, self.vocabulary.known_size, self.keep_unchanged)
            for corpus in self.corpora
        ]
        if not all(parts):
            return None
        tokens = sum(part.pieces for part in parts if part)
        batches = math.ceil(tokens / (self.recipe.batch_tokens * TARGET_SHARE_OF_A_BATCH))
        per_epoch = max(1, math.ceil(batches / self.recipe.accumulate))
        updates = self.recipe.planned(per_epoch)
        return updates / per_epoch, updates, round(updates / per_epoch * tokens)

    def workload(self, device: Device) -> Workload:
        if (size := self.network_size) is None:
            return Workload()
        disk = 2 * BYTES_A_WEIGHT * (size.weights + size.embeddings)  # MLflow holds a copy
        if (planned := self.planned()) is None:
            return Workload(None, disk)
        seconds = device.training_seconds(size, planned[1] * self.recipe.accumulate, planned[2])
        return Workload(seconds * (1 if self.objective == PLAIN else JOINT_COST), disk)

    def dependencies(self) -> list[Step]:
        held = held_by((self.init, self.model, self.objective), (Step,))
        subwords = self.vocabulary.dependencies()  # those of a vocabulary that has labels
        return [*subwords, self.vocabulary, *self._pairs(), self._dev_pairs(), *held]

    def _pairs(self) -> list[Step]:
        return [self._encoded(corpus) for corpus in self.corpora]

    def _encoded(self, corpus: Dataset | GeneratedPairs) -> Step:
        if not isinstance(corpus, Step):
            return Encode(corpus, self.vocabulary, self.keep_unchanged)
        return corpus if corpus.vocabulary == self.vocabulary else Recode(corpus, self.vocabulary)

    def _dev_pairs(self) -> Step:
        return Encode(self.dev, self.vocabulary, keep_unchanged=True)

    def build(self, work: Work) -> Facts:
        from gec_study.training.process_group import run_in_group

        sent = replace(work, save_inputs=Work.save_inputs)  # each process has its own recording
        facts = run_in_group(partial(self._take_part, sent), work.processes, work.device)
        note = (
            f"Training skips {facts['too_long']} pairs of more than {self.recipe.max_length} "
            "pieces, the recipe's max_length."
        )
        return facts | {"notes": [note] if facts["too_long"] else []}

    def _take_part(self, work: Work, processes: "ProcessGroup") -> Facts:
        with work.recording() if processes.size > 1 else nullcontext():
            return self._train(work, processes)

    def _train(self, work: Work, processes: "ProcessGroup") -> Facts:
        import torch

        from gec_study.models.devices import choose_device
        from gec_study.models.weights import load_weights
        from gec_study.training.loop import Trainer
        from gec_study.training.token_pairs import TokenPairs

        device = choose_device(work.device)
        start = start_of(self.vocabulary, work.path, self.recipe.dropout, self.lora)
        torch.manual_seed(self.seed)
        network = self.model.first_network(start, device)
        if processes.is_main:
            self.model.save_config(work.folder / CHECKPOINT, start)
        if self.init is not None:
            load_weights(work.path(self.init) / CHECKPOINT, network)
        sample = self._dev_sample
        trainer = Trainer(
            network,
            TokenPairs([work.path(step) for step in self._pairs()], self.reverse),
            TokenPairs([work.path(self._dev_pairs())], self.reverse),
            recipe=self.recipe,
            objective=deepcopy(self.objective),  # what it keeps must not reach the next training
            seed=self.seed,
            folder=work.folder,
            device=device,
            processes=processes,
            make_batch=self._batch_maker(work, start, device),
            scorer=partial(sample.score, network, start.pieces, device) if sample else None,
        )
        return trainer.run(work.save_every, work.after_epoch if processes.is_main else None)

    def _batch_maker(self, work: Work, start: Start, device: "torch.device") -> "MakeBatch":
        import torch

        from gec_study.models import checkpoint
        from gec_study.training.batching import Batch

        # Before the loop, since making a network draws random numbers.
        with torch.random.fork_rng(devices=[]):
            models = (step for step in held_by(self.objective, (Step,)) if step.trains)
            frozen = {m.key: checkpoint.load(work.path(m) / CHECKPOINT, device)[0] for m in models}
        for network in frozen.values():
            network.requires_grad_(False)

        def make(sources: Sequence[Any], targets: Sequence[Any], device: "torch.device") -> Batch:
            batch = Batch.of(
                sources, list(map(self.model.training_labels, sources, targets)), device
            )
            return replace(batch, tokenizer=start.pieces, frozen=lambda step: frozen[step.key])

        return make


def _languages_behind(step: Step) -> set[str]:
    if isinstance(step, Train):
        return step.languages
    own = {data.language for data in step.datasets()}
    return own.union(*map(_languages_behind, Step.dependencies(step)))
