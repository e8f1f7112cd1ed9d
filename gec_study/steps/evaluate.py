"""Steps that score a system's output."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gec_study.corpora.lines import read_lines, stream_lines, write_text
from gec_study.corpora.segmenting import segmenter_identity
from gec_study.scoring.metrics import require, score, scorer_identity
from gec_study.scoring.retokenize import tokenize_like
from gec_study.scoring.scores import Scores
from gec_study.scoring.user_metric import Metric, UserScorer, metric_name
from gec_study.steps.decode import HYPOTHESES, Decode
from gec_study.steps.step import Facts, Step, Work

SCORES = "scores.json"
# These point to a mistake in the study. The others only qualify a score, in its signature.
_NOTED_CAVEATS = ("format", "parser", "cut")
SUBMISSION = "submission.zip"


@dataclass(frozen=True)
class Score(Step):
    """Scores a `Decode` against its data, by default with that set's official metric."""

    output: Decode
    metric: str | Metric = "official"

    def __post_init__(self) -> None:
        self._expect("output", isinstance(self.output, Decode), "a Decode step")
        self._expect("metric", isinstance(self.metric, str | Metric), "a name, or a Metric(...)")
        if self.metric == "official":
            object.__setattr__(self, "metric", self.output.data.metric)

    @property
    def label(self) -> str:
        return f"score {self.output.data.name} by {metric_name(self.metric)}"

    def outside_facts(self) -> Facts:
        facts = {"scorer": scorer_identity(self.metric)} if isinstance(self.metric, str) else {}
        return facts | ({"segmenter": segmenter_identity()} if self.output.data.in_words() else {})

    def check(self) -> None:
        require(self.metric, self.output.data.in_words() or self.output.data)

    def build(self, work: Work) -> Facts:
        hypotheses = list(stream_lines(work.path(self.output) / HYPOTHESES))
        if words := self.output.data.in_words():
            hypotheses = tokenize_like(hypotheses, words.load())
        # A model that has learnt nothing writes text that looks foreign, and earns its zero.
        scores = score(hypotheses, words or self.output.data, self.metric, check=False)
        scores = scores.marked("segmented") if words else scores
        write_text(work.folder / SCORES, scores.to_json())
        doubts = [why for name, why in scores.caveats.items() if name in _NOTED_CAVEATS]
        notes = [f"In a score on {scores.gold}, {why}." for why in doubts]
        return {"value": scores.value, "signature": scores.signature, "notes": notes}

    def read(self, folder: Path) -> Scores:
        """With the data's groups as they are now, since labels are no part of the key."""
        scores = replace(read_scores(folder), groups=self.groups)
        if isinstance(self.metric, Metric):
            return UserScorer(self.metric).with_resamples(scores)
        return scores

    @cached_property
    def groups(self) -> tuple[str, ...]:
        return self.output.data.groups()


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
