"""Scores a system's output against a data set, with any metric."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, cast

from gec_study.corpora.corpus import Corpus, Sentence
from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.scoring.annotation.annotate import spaced
from gec_study.scoring.edit_metrics import Errant, Plain
from gec_study.scoring.fit import check_fit
from gec_study.scoring.gleu import Gleu
from gec_study.scoring.maxmatch.metric import MaxMatch
from gec_study.scoring.metric import Metric, first_texts
from gec_study.scoring.scores import Scores

METRICS: dict[str, type[Metric]] = {"errant": Errant, "plain": Plain, "m2": MaxMatch, "gleu": Gleu}


def scorer_identity(metric: str) -> str:
    """The versions that a result depends on. Quick, and fit for a cache key."""
    return _build(metric, {}).identity()


def require(metric: str | None, gold: Dataset, **options: Any) -> None:
    """Raise at once, with the remedy, if `score` could not run with these settings."""
    scorer = _build(metric or gold.metric, options)
    if not gold.has_references:
        if not gold.missing() and next(gold.stream_sources(), None) is None:
            raise GecStudyError(f"{gold.name} is empty: it holds no sentences. Check the path.")
        raise GecStudyError(
            f"{gold.name} has no references. Give a set with corrections, or the references "
            "beside the source. (BEA-test is scored by the shared task's server.)"
        )
    scorer.require(gold)


def score(
    hypotheses: Sequence[str] | Sequence[Sentence],
    gold: Dataset,
    metric: str | None = None,
    *,
    check: bool = True,
    name: str = "The hypothesis",
    **options: Any,
) -> Scores:
    """Score tokenised lines, or the sentences of an M2 file, by default with the set's own metric.

    `check=False` scores even output that looks foreign to the gold's sources. `name` is what
    messages call the output. `options` are the fields of the metric's class in `METRICS`.
    """
    metric = metric or gold.metric
    require(metric, gold, **options)
    corpus = gold.load()
    system = _system(hypotheses, corpus, name)
    if check:
        check_fit(first_texts(system), corpus, name)
    scorer = _build(metric, options)
    value, beta, sentences, settings = scorer.measure(system, corpus.sentences)
    described = {"scorer": scorer.identity(), "unit": corpus.unit, **settings}
    parts = [metric, *(f"{key}:{setting}" for key, setting in described.items())]
    parts += ["synthetic"] * gold.synthetic + ["unofficial"] * (not gold.official)
    return Scores(metric, "|".join(parts), gold.name, gold.identity(), value, beta, sentences)


def _build(metric: str, options: dict[str, Any]) -> Metric:
    if metric not in METRICS:
        raise GecStudyError(f"There is no metric {metric!r}: use one of {', '.join(METRICS)}.")
    known = [field.name for field in fields(cast(Any, METRICS[metric]))]
    for option in options:
        if option not in known:
            offer = f"Its options are {', '.join(known)}" if known else "It takes none"
            raise GecStudyError(f"The metric {metric} has no option {option}. {offer}.")
    return METRICS[metric](**options)


def _system(
    hypotheses: Sequence[str] | Sequence[Sentence], gold: Corpus, name: str
) -> Sequence[Sentence]:
    if len(hypotheses) != len(gold.sentences):
        raise GecStudyError(
            f"{name} has {len(hypotheses):,} sentences, but {gold.name} has "
            f"{len(gold.sentences):,}. Give one for each source, in the same order."
        )
    if all(isinstance(hypothesis, str) for hypothesis in hypotheses):
        lines = spaced(cast(Sequence[str], hypotheses), name)
        return [Sentence(s, (line,)) for s, line in zip(gold.sources, lines, strict=True)]
    system = cast(Sequence[Sentence], hypotheses)
    for number, (sentence, source) in enumerate(zip(system, gold.sources, strict=True), 1):
        if sentence.source != source:
            raise GecStudyError(
                f"{name} belongs to another source than {gold.name}: their sentence {number} "
                "differs. Annotate the output against the gold's own sources."
            )
    return system
