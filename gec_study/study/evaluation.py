"""From the one score that a trial returns, everything else that is measured of its corrector."""

from collections.abc import Sequence
from typing import Any

from gec_study.corpora.dataset import Dataset
from gec_study.scoring.annotation.annotate import choose_annotator
from gec_study.scoring.built_in import as_metric
from gec_study.steps.analyse import Confidence, PseudoEdits
from gec_study.steps.evaluate import Score, Submission
from gec_study.steps.step import Step, upstream_first
from gec_study.study.entry import BEFORE_FINE_TUNING, DEV, Run
from gec_study.study.keys import to_key


def evaluate(dev: Score, tests: Sequence[Dataset], pseudo_sample: int | None) -> Run:
    """Scores on dev and `tests`, after and before fine-tuning, and the pseudo data's edits."""
    steps, trainings = _on_each_set(dev, tests), dev.output.trainings
    if len(trainings) == 1 and trainings[0].init is not None:
        earlier = _on_each_set(dev.but(output=dev.output.but(model=trainings[0].init)), tests)
        steps |= {f"{BEFORE_FINE_TUNING}/{name}": step for name, step in earlier.items()}
    learnt = trainings or filter(None, [dev.output.system.own_training])
    corpora: list[Any] = [step for step in upstream_first(learnt) if step.makes_pairs]
    for number, corpus in enumerate(corpora):
        annotator = _annotator(dev, corpus.clean_text or dev.output.data)
        steps[f"pseudo/{number}"] = PseudoEdits(corpus, annotator, pseudo_sample)
    return Run(dev, steps)


def evaluate_winner(dev: Score, tests: Sequence[Dataset], pseudo_sample: int | None) -> Run:
    """Also the confidence of a trained autoregressive model."""
    run = evaluate(dev, tests, pseudo_sample)
    if any(each.model.autoregressive for each in dev.output.trainings):
        run.steps["confidence"] = Confidence(dev.output.trainings[0], dev.output.data)
    return run


def _on_each_set(dev: Score, tests: Sequence[Dataset]) -> dict[str, Step]:
    """A metric that is no set's own scores every set, with the official scores beside it."""
    steps: dict[str, Step] = {}
    for name, data in {DEV: dev.output.data, **{to_key(t.name): t for t in tests}}.items():
        output, scores = dev.output.but(data=data) if name != DEV else dev.output, []
        if name == DEV or (not dev.scorer.is_standard and dev.scorer.can_score(data)):
            scores.append(dev.but(output=output) if name != DEV else dev)
        if data.has_references and (name != DEV or not dev.scorer.is_standard):
            metric = _annotator(dev, data) if data.metric == "errant" else data.metric
            same_beta = dev.scorer.has_edits and as_metric(metric).has_edits
            scores.append(Score(output, metric, dev.beta if same_beta else None))
        if scores and scores[-1].metric == "m2":  # it has no error types, which an annotator adds
            scores.append(scores[-1].but(metric=_annotator(dev, data)))
        steps[name] = scores[0] if scores else Submission(output)
        steps |= {f"{name}/{score.scorer.metric_name}": score for score in scores[1:]}
    return steps


def _annotator(dev: Score, data: Dataset) -> str:
    metric = dev.metric if dev.scorer.is_standard else dev.output.data.metric
    return choose_annotator("plain" if metric == "plain" else None, data.language, data.unit)
