"""From the one score that a trial returns, everything else that is measured of its corrector."""

from collections.abc import Sequence

from gec_study.corpora.dataset import Dataset
from gec_study.scoring.user_metric import Metric
from gec_study.steps.analyse import Confidence, PseudoEdits
from gec_study.steps.back_translate import BackTranslate
from gec_study.steps.evaluate import Score, Submission
from gec_study.steps.prepare import GeneratedPairs
from gec_study.steps.step import Step, upstream_first
from gec_study.study.entry import BEFORE_FINE_TUNING, DEV, Run
from gec_study.study.keys import to_key


def evaluate(dev: Score, tests: Sequence[Dataset], pseudo_sample: int | None) -> Run:
    """Scores on dev and `tests`, after and before fine-tuning, and the pseudo data's edits."""
    steps = _on_each_set(dev, tests)
    members = dev.output.members
    if len(members) == 1 and members[0].init is not None:
        earlier = _on_each_set(dev.but(output=dev.output.but(model=members[0].init)), tests)
        steps |= {f"{BEFORE_FINE_TUNING}/{name}": step for name, step in earlier.items()}
    corpora = [step for step in upstream_first(members) if isinstance(step, GeneratedPairs)]
    for number, corpus in enumerate(corpora):
        text = corpus.clean.data if isinstance(corpus, BackTranslate) else dev.output.data
        annotator = _annotator(dev, text)
        steps[f"pseudo/{number}"] = PseudoEdits(corpus, annotator, pseudo_sample)
    return Run(steps)


def evaluate_winner(dev: Score, tests: Sequence[Dataset], pseudo_sample: int | None) -> Run:
    """Also the confidence of a trained autoregressive model."""
    run = evaluate(dev, tests, pseudo_sample)
    if dev.output.members and dev.output.members[0].model.autoregressive:
        run.steps["confidence"] = Confidence(dev.output.members[0], dev.output.data)
    return run


def _on_each_set(dev: Score, tests: Sequence[Dataset]) -> dict[str, Step]:
    if isinstance(dev.metric, Metric):
        return _with_users_metric(dev, tests)
    steps = _with_types(DEV, dev, dev)
    for test in tests:
        name, output = to_key(test.name), dev.output.but(data=test)
        if not test.has_references:
            steps[name] = Submission(output)
        else:
            metric = _annotator(dev, test) if test.metric == "errant" else test.metric
            steps |= _with_types(name, Score(output, metric), dev)
    return steps


def _with_users_metric(dev: Score, tests: Sequence[Dataset]) -> dict[str, Step]:
    """It is the score of every set. Each set's official scores are kept beside it."""
    steps: dict[str, Step] = {}
    for name, step in _on_each_set(dev.but(metric="official"), tests).items():
        if isinstance(step, Score) and "/" not in name:
            steps[name] = step.but(metric=dev.metric)
            name = f"{name}/{step.metric}"
        steps[name] = step
    return steps


def _with_types(name: str, score: Score, dev: Score) -> dict[str, Step]:
    """MaxMatch has no error types, so an annotator scores the same output as well."""
    if score.metric != "m2":
        return {name: score}
    annotator = _annotator(dev, score.output.data)
    return {name: score, f"{name}/{annotator}": score.but(metric=annotator)}


def _annotator(dev: Score, data: Dataset) -> str:
    english = (data.language, data.unit) == ("en", "word")
    metric = dev.output.data.metric if isinstance(dev.metric, Metric) else dev.metric
    return "errant" if english and metric != "plain" else "plain"
