"""Systems that are decoded by our beam search."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gec_study.corpora.lines import write_lines
from gec_study.corpora.tokens import word_tokenizer
from gec_study.errors import GecStudyError
from gec_study.models.architecture import BEAM_SEARCH_OPTIONS
from gec_study.scoring.retokenize import rules_of
from gec_study.steps.systems.system import Context, System
from gec_study.steps.train import CHECKPOINT, Train
from gec_study.timing import untimed

if TYPE_CHECKING:
    from gec_study.decoding.rewriter import Rewriter

N_BEST = "n_best.jsonl"


@dataclass(frozen=True)
class BeamSearched(System):
    uses_gpu = keeps_order = True

    @abstractmethod
    def folders(self, context: Context) -> Sequence[Path]:
        """Of its checkpoints. Several are an ensemble."""

    @property
    def search_options(self) -> set[str]:
        return BEAM_SEARCH_OPTIONS

    def loaded_tokenizer(self, context: Context) -> Any:
        return self.rewriter(context).subwords

    @property
    def writes_ordinary_text(self) -> bool:
        return True

    def correct(self, sentences: list[str], context: Context) -> list[str]:
        search, cut = context.search, None
        rewriter = self.rewriter(context).with_edit_bias(search.edit_bias)
        if self.writes_ordinary_text and context.unit == "word":
            data = context.data
            with untimed():
                cut = rules_of(data.load()) if data else word_tokenizer(context.language)
                cut("spaCy loads now.")
        beam, penalty = search.beam, search.length_penalty
        if search.n_best == 1 or context.data is None:
            options: dict[str, Any] = asdict(search)
            return rewriter.rewrite(sentences, beam, cut=cut, **options)
        lists = rewriter.n_best(sentences, beam, search.n_best, cut, penalty)
        rows = ([{"text": text, "score": s} for text, s in each.items()] for each in lists)
        lines = (json.dumps(row, ensure_ascii=False) for row in rows)
        write_lines(context.artifacts / N_BEST, lines)
        return [next(iter(each)) for each in lists]

    def log_probs(self, sources: list[str], outputs: list[str], context: Context) -> list[float]:
        return self.rewriter(context).log_probs(sources, outputs)

    def rewriter(self, context: Context) -> "Rewriter":
        def load() -> "Rewriter":
            from gec_study.decoding.rewriter import Rewriter
            from gec_study.models.devices import choose_device

            rewriter = Rewriter.load(self.folders(context), choose_device(context.device))
            weights = (each for network in rewriter.networks for each in network.parameters())
            context.facts["parameters"] = sum(each.numel() for each in weights)
            rewriter.warm_up()
            return rewriter

        return context.loaded("rewriter", load)


@dataclass(frozen=True)
class Trained(BeamSearched):
    """A trained model, or an ensemble, as a system."""

    models: tuple[Train, ...]

    def __post_init__(self) -> None:
        first = self.models[0]
        for model in self.models:
            if self.models[1:] and not model.model.forms_ensembles:
                raise GecStudyError(f"Give one {model.model.title}: such models form no ensemble.")
            own = model.vocabulary
            if own != first.vocabulary and not own.has_the_pieces_of(first.vocabulary):
                raise GecStudyError(
                    f"An ensemble's models must share a vocabulary, but '{model.label}' and "
                    f"'{first.label}' do not. Train them with the same Vocabulary."
                )

    @property
    def label(self) -> str:
        return (
            f"an ensemble of {len(self.models)}" if self.models[1:] else self.models[0].model.title
        )

    @property
    def trainings(self) -> tuple[Train, ...]:
        return self.models

    @property
    def forms_ensembles(self) -> bool:
        return self.models[0].model.forms_ensembles

    @property
    def search_options(self) -> set[str]:
        return self.models[0].model.search_options

    def folders(self, context: Context) -> list[Path]:
        return [context.path(model) / CHECKPOINT for model in self.models]

    @property
    def writes_ordinary_text(self) -> bool:
        return self.models[0].model.writes_ordinary_text


@dataclass(frozen=True)
class Checkpoints(BeamSearched):
    """Networks that are read from their folders, outside any study."""

    paths: tuple[Path, ...]

    @property
    def checkpoint_folders(self) -> tuple[Path, ...]:
        return self.paths

    def folders(self, context: Context) -> tuple[Path, ...]:
        return self.paths
