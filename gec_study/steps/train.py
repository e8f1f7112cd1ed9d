"""The one training step: correctors, back-translation models, pre-training and fine-tuning."""

from abc import abstractmethod
from dataclasses import dataclass

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.models.architectures import Architecture
from gec_study.steps.prepare import Encode, Vocabulary
from gec_study.steps.step import Facts, Step, Work
from gec_study.training.objectives import CrossEntropy, Objective
from gec_study.training.recipe import Recipe

CHECKPOINT = "checkpoint"
PLAIN = CrossEntropy()


@dataclass(frozen=True)
class GeneratedPairs(Step):
    """A step whose folder holds training pairs, as `training.token_pairs` writes them."""

    @property
    @abstractmethod
    def vocabulary(self) -> Vocabulary: ...

    @property
    def short_label(self) -> str:
        return self.label


@dataclass(frozen=True, kw_only=True)
class Train(Step):
    """Trains `model` on `data`, which may be several corpora, and keeps its best epoch on `dev`.

    `reverse` swaps the sides, for a back-translation model. `init` gives the starting weights.
    """

    data: Dataset | GeneratedPairs | tuple[Dataset | GeneratedPairs, ...]
    dev: Dataset
    vocabulary: Vocabulary
    model: Architecture
    recipe: Recipe
    objective: Objective = PLAIN
    seed: int = 1
    reverse: bool = False
    keep_unchanged: bool = False
    init: "Train | None" = None

    uses_gpu = True
    resumes = True

    def __post_init__(self) -> None:
        # One corpus and a tuple of that one are the same training.
        data = self.corpora[0] if len(self.corpora) == 1 else self.corpora
        object.__setattr__(self, "data", data)
        usable = all(isinstance(part, Dataset | GeneratedPairs) for part in self.corpora)
        self._expect("data", usable and bool(self.corpora), "a Dataset, or BackTranslate steps")
        shapes = ", ".join(f"{kind.__name__}(...)" for kind in Architecture.__subclasses__())
        self._expect("model", isinstance(self.model, Architecture), f"an architecture: {shapes}")
        self._expect("dev", isinstance(self.dev, Dataset), "a Dataset")
        self._expect("vocabulary", isinstance(self.vocabulary, Vocabulary), "a Vocabulary")
        self._expect("recipe", isinstance(self.recipe, Recipe), "a Recipe")
        self._expect("objective", isinstance(self.objective, Objective), "an Objective")
        self._expect_whole("seed", least=0)
        if self.objective.fills_masks and not self.model.can_fill_masks:
            self._expect("model", False, f"a Transformer: {self.objective} needs its decoder")
        for dataset in (*self.datasets(), self.vocabulary.data):
            if dataset.role == "test":
                raise GecStudyError(
                    f"{dataset.name} is a test set, so no model may learn from it or be chosen by "
                    "it. Use a training or dev set, and list this one in the study's `tests`."
                )
        for upstream in (*self.corpora, self.init):
            if isinstance(upstream, Step) and upstream.vocabulary != self.vocabulary:
                raise GecStudyError(
                    f"'{upstream.label}' has another vocabulary than '{self.label}'. "
                    "Give every stage the same Vocabulary."
                )
        if self.init is not None:
            self._expect("model", self.model == self.init.model, f"its init's {self.init.model}")

    def fine_tune(self, data: Dataset, recipe: Recipe, objective: Objective = PLAIN) -> "Train":
        """Go on from this model's best weights. The optimiser starts afresh."""
        return self.but(init=self, data=data, recipe=recipe, objective=objective)

    @property
    def corpora(self) -> tuple[Dataset | GeneratedPairs, ...]:
        return tuple(self.data) if isinstance(self.data, tuple | list) else (self.data,)

    @property
    def label(self) -> str:
        names = [c.name if isinstance(c, Dataset) else c.short_label for c in self.corpora]
        model = f"{type(self.model).__name__} {'back-translator' if self.reverse else 'corrector'}"
        objective = "" if self.objective == PLAIN else f", {self.objective}"
        verb = "fine-tune" if self.init else "train"
        return f"{verb} {model} on {' + '.join(names)}{objective}, seed {self.seed}"

    def dependencies(self) -> list[Step]:
        return [self.vocabulary, *self._pairs(), self._dev_pairs(), *filter(None, [self.init])]

    def _pairs(self) -> list[Step]:
        return [
            Encode(c, self.vocabulary, self.keep_unchanged) if isinstance(c, Dataset) else c
            for c in self.corpora
        ]

    def _dev_pairs(self) -> Step:
        return Encode(self.dev, self.vocabulary, keep_unchanged=True)

    def build(self, work: Work) -> Facts:
        import torch

        from gec_study.models import checkpoint
        from gec_study.models.devices import choose_device
        from gec_study.models.subwords import Subwords
        from gec_study.training.loop import Trainer
        from gec_study.training.token_pairs import TokenPairs

        device = choose_device(work.device)
        subwords = Subwords.load(work.path(self.vocabulary))
        torch.manual_seed(self.seed)
        network = self.model.build(len(subwords), self.recipe.dropout)
        if self.init is not None:
            checkpoint.load_weights(work.path(self.init) / CHECKPOINT, network)
        checkpoint.describe(work.folder / CHECKPOINT, self.model, subwords)
        trainer = Trainer(
            network,
            TokenPairs([work.path(step) for step in self._pairs()], self.reverse),
            TokenPairs([work.path(self._dev_pairs())], self.reverse),
            recipe=self.recipe,
            objective=self.objective,
            seed=self.seed,
            folder=work.folder,
            device=device,
        )
        facts = trainer.run(work.save_every, work.after_epoch)
        note = (
            f"Training skips {facts['too_long']} pairs of more than {self.recipe.max_length} "
            "pieces, the recipe's max_length."
        )
        return facts | {"notes": [note] if facts["too_long"] else []}
