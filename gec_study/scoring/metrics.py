"""Scores a system's output against a data set, with any metric."""

import warnings
from collections.abc import Sequence
from typing import Any, cast

from gec_study.corpora.corpus import Corpus, Sentence
from gec_study.corpora.dataset import Dataset
from gec_study.corpora.groups import groups_of
from gec_study.corpora.lines import MAX_TOKENS
from gec_study.corpora.named.catalogue import NAMED_SETS
from gec_study.corpora.tokens import cut_to_unit, untokenised_share
from gec_study.errors import GecStudyError, GecStudyWarning
from gec_study.scoring.bootstrap import with_resamples
from gec_study.scoring.built_in import as_metric
from gec_study.scoring.caveats import with_caveats
from gec_study.scoring.fit import check_fit
from gec_study.scoring.metric import Metric, first_texts
from gec_study.scoring.outputs import essays_of, is_tokenised_here
from gec_study.scoring.retokenize import tokenize_like
from gec_study.scoring.scores import Scores


def require(
    metric: str | Metric | None, gold: Dataset, *, edits_given: bool = False, **options: Any
) -> Metric:
    """Raises at once, with the remedy, if `score` could not run with these settings.

    `edits_given` says that the output is M2.
    """
    scorer = as_metric(metric or gold.metric, **options)
    if not gold.has_references:
        if not gold.missing() and next(gold.stream_sources(), None) is None:
            raise GecStudyError(f"{gold.name} is empty: it holds no sentences. Check the path.")
        if scorer.needs_references:
            raise GecStudyError(
                f"{gold.name} has no references. Give a set with corrections, the references "
                "beside the source, or the metric scribendi. (BEA-test is scored by the shared "
                "task's server.)"
            )
    return scorer.for_gold(gold, edits_given)


def score(
    hypotheses: Sequence[str] | Sequence[Sentence],
    gold: Dataset,
    metric: str | Metric | None = None,
    *,
    check: bool = True,
    name: str = "The hypothesis",
    device: str = "auto",
    **options: Any,
) -> Scores:
    """Score tokenised lines, or the sentences of an M2 file, by default with the set's own metric.

    `check=False` scores even output that does not fit the gold's sources. `name` is what
    messages call the output. `options` are the metric's settings, such as `beta`.
    """
    edits_given = any(not isinstance(one, str) and one.annotations for one in hypotheses)
    scorer, corpus = require(metric, gold, edits_given=edits_given, **options), gold.load()
    if all(isinstance(one, str) for one in hypotheses):
        hypotheses = cut_to_unit(cast(Sequence[str], hypotheses), corpus.unit)
    system = _system(hypotheses, corpus, name)
    if scorer.has_edits and essays_of(gold):
        _refuse_long_essays([*corpus.sentences, *system], scorer.metric_name)
    caveats = check_fit(first_texts(system), corpus, name, complain=check)
    caveats.update(_cut_lines(hypotheses, name), _caveats_of_gold(gold, scorer))
    identity = scorer.identity()  # first, since a user's metric may fill a cache
    found = scorer.measure(system, corpus.sentences, _device_for(scorer, device))
    described = {"scorer": identity, "unit": corpus.unit, **found.settings}
    if is_tokenised_here(gold) and essays_of(gold):
        described["tokens"] = "syntok"
    parts = [scorer.metric_name, *(f"{key}:{setting}" for key, setting in described.items())]
    parts += ["synthetic"] * gold.synthetic + ["unofficial"] * (not scorer.is_official_for(gold))
    scores = Scores(
        scorer.metric_name,
        with_caveats("|".join(parts), [*caveats, *found.caveats]),
        gold.name,
        gold.identity(),
        found.value,
        found.beta,
        found.sentences,
        groups_of(corpus.sentences),
        found.recall_only,
        title=scorer.display_name,
        bounds=scorer.bounds,
    )
    return with_resamples(scores, scorer)


def score_model_output(outputs: list[str], data: Dataset, scorer: Metric, device: str) -> Scores:
    """A model that has learnt nothing writes text that looks foreign, and earns its zero."""
    if not (words := data.in_words()):
        return score(outputs, data, scorer, check=False, device=device)
    segmented = tokenize_like(outputs, words.load())
    return score(segmented, words, scorer, check=False, device=device).marked("segmented")


def _device_for(scorer: Metric, device: str) -> str:
    if device != "auto" or not scorer.uses_gpu:
        return device if scorer.uses_gpu else "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def _caveats_of_gold(gold: Dataset, scorer: Metric) -> list[str]:
    caveats = ["sample"] * gold.is_part + scorer.caveats(gold) + ["split"] * gold.is_split_here
    is_published = gold.name in NAMED_SETS and gold.official and not gold.synthetic
    if is_published and scorer.metric_name != gold.metric:
        caveats.append("metric")
    if (scorer.has_edits or essays_of(gold)) and untokenised_share(gold.load().sources) > 0.5:
        caveats.append("tokenisation")
    return caveats


def _refuse_long_essays(essays: Sequence[Sentence], metric: str) -> None:
    longest = max(len(text.split()) for one in essays for text in (one.source, *one.references))
    if longest > MAX_TOKENS:
        raise GecStudyError(
            f"An essay has {longest:,} tokens, and {metric} takes up to {MAX_TOKENS:,}. "
            "Use the metric gleu or green."
        )


def _cut_lines(hypotheses: Sequence[str] | Sequence[Sentence], name: str) -> list[str]:
    lengths = [len(line.split()) if isinstance(line, str) else 0 for line in hypotheses]
    long = [number for number, length in enumerate(lengths, 1) if length > MAX_TOKENS]
    if long:
        warnings.warn(
            f"{name}, line {long[0]}, has {lengths[long[0] - 1]:,} tokens. A line past the limit "
            f"is scored on its first {MAX_TOKENS:,}, like any other ({len(long):,} such in all).",
            GecStudyWarning,
            stacklevel=3,
        )
    return ["cut"] * bool(long)


def _system(
    hypotheses: Sequence[str] | Sequence[Sentence], gold: Corpus, name: str
) -> Sequence[Sentence]:
    if len(hypotheses) != len(gold.sentences):
        raise GecStudyError(
            f"{name} has {len(hypotheses):,} sentences, but {gold.name} has "
            f"{len(gold.sentences):,}. Give one for each source, in the same order."
        )
    if all(isinstance(hypothesis, str) for hypothesis in hypotheses):
        lines = [" ".join(line.split()[:MAX_TOKENS]) for line in cast(Sequence[str], hypotheses)]
        return [Sentence(s, (line,)) for s, line in zip(gold.sources, lines, strict=True)]
    system = cast(Sequence[Sentence], hypotheses)
    for number, (sentence, source) in enumerate(zip(system, gold.sources, strict=True), 1):
        if sentence.source != source:
            raise GecStudyError(
                f"{name} belongs to another source than {gold.name}: their sentence {number} "
                "differs. Annotate the output against the gold's own sources."
            )
    return system
