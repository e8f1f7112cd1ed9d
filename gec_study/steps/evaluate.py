"""Steps that put a trained corrector to the test."""

from dataclasses import dataclass
from pathlib import Path

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import read_lines, write_lines, write_text
from gec_study.errors import GecStudyError
from gec_study.scoring.metrics import require, score, scorer_identity
from gec_study.scoring.retokenize import rules_of
from gec_study.scoring.scores import Scores
from gec_study.steps.pretrained import PretrainedFiles
from gec_study.steps.step import Facts, Step, Work
from gec_study.steps.train import CHECKPOINT, Train

HYPOTHESES = "hypotheses.txt"
SCORES = "scores.json"
SUBMISSION = "submission.zip"


@dataclass(frozen=True)
class Decode(Step):
    """Corrects the sources of `data` with one model, or with several as an ensemble."""

    model: Train | tuple[Train, ...]
    data: Dataset
    beam: int = 5

    uses_gpu = True

    def __post_init__(self) -> None:
        members = self.members
        object.__setattr__(self, "model", members[0] if len(members) == 1 else members)
        trained = bool(members) and all(isinstance(member, Train) for member in members)
        self._expect("model", trained, "a Train step, or a tuple of them")
        self._expect("data", isinstance(self.data, Dataset), "a Dataset")
        self._expect_whole("beam")
        for member in members:
            own, first = member.vocabulary, members[0].vocabulary
            if own != first and not own.has_the_pieces_of(first):
                raise GecStudyError(
                    f"An ensemble's models must share a vocabulary, but '{member.label}' and "
                    f"'{members[0].label}' do not. Train them with the same Vocabulary."
                )
        if (unit := members[0].vocabulary.unit) != self.data.unit:
            self._expect("data", False, f"a set whose unit is {unit!r}, as the model's is")

    @property
    def members(self) -> tuple[Train, ...]:
        return tuple(self.model) if isinstance(self.model, tuple | list) else (self.model,)

    @property
    def label(self) -> str:
        ensemble = f" with an ensemble of {len(self.members)}" if len(self.members) > 1 else ""
        return f"decode {self.data.name}{ensemble}"

    def build(self, work: Work) -> Facts:
        from gec_study.decoding.rewriter import Rewriter
        from gec_study.models.devices import choose_device

        checkpoints = [work.path(member) / CHECKPOINT for member in self.members]
        rewriter = Rewriter.load(checkpoints, choose_device(work.device))
        gold = self.data.load()
        # A pretrained model writes ordinary text, which must be cut as the gold is.
        pretrained = isinstance(self.members[0].vocabulary, PretrainedFiles)
        cut = rules_of(gold) if pretrained and gold.unit == "word" else None
        write_lines(work.folder / HYPOTHESES, rewriter.rewrite(gold.sources, self.beam, cut=cut))
        return {"sentences": len(gold.sources)}


@dataclass(frozen=True)
class Score(Step):
    """Scores a `Decode` against its data, by default with that set's official metric."""

    output: Decode
    metric: str = "official"

    def __post_init__(self) -> None:
        self._expect("output", isinstance(self.output, Decode), "a Decode step")
        if self.metric == "official":
            object.__setattr__(self, "metric", self.output.data.metric)

    @property
    def label(self) -> str:
        return f"score {self.output.data.name} by {self.metric}"

    def outside_facts(self) -> Facts:
        return {"scorer": scorer_identity(self.metric)}

    def check(self) -> None:
        require(self.metric, self.output.data)

    def build(self, work: Work) -> Facts:
        hypotheses = read_lines(work.path(self.output) / HYPOTHESES)
        # A model that has learnt nothing writes text that looks foreign, and earns its zero.
        scores = score(hypotheses, self.output.data, self.metric, check=False)
        write_text(work.folder / SCORES, scores.to_json())
        return {"value": scores.value, "signature": scores.signature}


def read_scores(folder: Path) -> Scores:
    return Scores.from_json((folder / SCORES).read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Submission(Step):
    """The zip that BEA-test's scoring server takes."""

    output: Decode

    @property
    def label(self) -> str:
        return f"zip {self.output.data.name} for its scoring server"

    def build(self, work: Work) -> Facts:
        from gec_study.corpora.named.submission import write_submission

        write_submission(read_lines(work.path(self.output) / HYPOTHESES), work.folder / SUBMISSION)
        return {}
