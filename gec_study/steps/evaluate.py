"""Steps that score a system's output."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from gec_study.corpora.lines import read_lines, stream_lines, write_text
from gec_study.corpora.segmenting import segmenter_identity
from gec_study.corpora.sizes import size_of
from gec_study.scoring.bootstrap import with_resamples
from gec_study.scoring.built_in import as_metric
from gec_study.scoring.metric import Metric
from gec_study.scoring.metrics import require, score_model_output
from gec_study.scoring.scores import Scores
from gec_study.settings import added_later
from gec_study.steps.decode import HYPOTHESES, Decode
from gec_study.steps.step import Facts, Step, Work
from gec_study.steps.workload import Device, Workload
from gec_study.user_code.origin import is_users

SCORES = "scores.json"
# These point to a mistake in the study. The others only qualify a score, in its signature.
_NOTED_CAVEATS = ("format", "parser", "cut")
SUBMISSION = "submission.zip"
SCORED_A_SECOND, BYTES_A_SENTENCE = {"errant": 300, "m2": 1500}, 1500


@dataclass(frozen=True)
class Score(Step):
    """Scores a `Decode` against its data, by default with that set's official metric.

    `beta` is the weight of recall in F, which by default is 0.5.
    """

    output: Decode
    metric: str | Metric = "official"
    beta: float | None = added_later(None)

    def __post_init__(self) -> None:
        if self.metric == "official":
            object.__setattr__(self, "metric", self.output.data.metric)
        if self.beta == getattr(as_metric(self.metric), "beta", None):
            object.__setattr__(self, "beta", None)
        _ = self.scorer  # refuses a beta that the metric does not take
        if self.output.choice and self.output.chosen_on == self.output.data:
            object.__setattr__(self, "output", self.output.but(chosen_by=(self.metric, self.beta)))

    @cached_property
    def scorer(self) -> Metric:
        return as_metric(self.metric, **({} if self.beta is None else {"beta": self.beta}))

    @property
    def label(self) -> str:
        beta = "" if self.beta is None else f" with β = {self.beta:g}"
        return f"score {self.output.data.name} by {self.scorer.metric_name}{beta}"

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return self.scorer.uses_gpu

    @property
    def scored_output(self) -> Decode:
        return self.output

    def outside_facts(self) -> Facts:
        facts = {} if is_users(type(self.scorer)) else {"scorer": self.scorer.identity()}
        return facts | ({"segmenter": segmenter_identity()} if self.output.data.in_words() else {})

    def check(self) -> None:
        require(self.scorer, self.output.data.in_words() or self.output.data)

    def workload(self, device: Device) -> Workload:
        if self.uses_gpu or (size := size_of(self.output.data, None)) is None:
            return Workload()
        rate = SCORED_A_SECOND.get(self.scorer.metric_name, 5000)
        return Workload(size.sentences / rate, BYTES_A_SENTENCE * size.sentences)

    def build(self, work: Work) -> Facts:
        hypotheses = list(stream_lines(work.path(self.output) / HYPOTHESES))
        scores = score_model_output(hypotheses, self.output.data, self.scorer, work.device)
        write_text(work.folder / SCORES, scores.to_json())
        doubts = [why for name, why in scores.caveats.items() if name in _NOTED_CAVEATS]
        notes = [f"In a score on {scores.gold}, {why}." for why in doubts]
        return {"value": scores.value, "signature": scores.signature, "notes": notes}

    def stored_scores(self, folder: Path) -> Scores:
        """With the data's groups as they are now, since labels are no part of the key."""
        return with_resamples(replace(read_scores(folder), groups=self.groups), self.scorer)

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

    @property
    def scored_output(self) -> Decode:
        return self.output

    def artifact_files(self, folder: Path) -> list[Path]:
        return [folder / SUBMISSION]

    def build(self, work: Work) -> Facts:
        from gec_study.corpora.named.submission import write_submission

        write_submission(read_lines(work.path(self.output) / HYPOTHESES), work.folder / SUBMISSION)
        return {}
