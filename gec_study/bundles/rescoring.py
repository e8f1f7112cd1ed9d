"""Scores a bundle's outputs again, against the verifier's own copy of the gold."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from gec_study.bundles.container import Bundle
from gec_study.bundles.contents import Contents, Output, key_of, read_output
from gec_study.corpora.dataset import Dataset
from gec_study.corpora.named.by_name import named_candidates, parts_named, whole_name
from gec_study.corpora.named.catalogue import NAMED_SETS
from gec_study.errors import GecStudyError
from gec_study.scoring import metrics
from gec_study.scoring.built_in import METRICS
from gec_study.scoring.caveats import without_caveats
from gec_study.scoring.metric import Metric
from gec_study.scoring.scores import Counts, Scores
from gec_study.study.results import Basis, Result, output_kind
from gec_study.user_code.source import digest


class Unchecked(GecStudyError):
    """Something that cannot be checked here, which is not to say that it is wrong."""


@dataclass
class Rescoring:
    """Each of `own_gold` is the files of one set: a gold file, or a source and its references."""

    bundle: Bundle
    contents: Contents
    own_gold: Sequence[Sequence[Path]]
    _golds: dict[tuple[str, str], Dataset] = field(default_factory=dict)

    def scores(self, result: Result) -> Scores:
        """Raises Unchecked if it cannot be done here, and GecStudyError for a faulty output."""
        if not result.has_sentences:
            raise Unchecked("its scores come from the shared task's server")
        if (output := self.contents.outputs.get(key_of(result))) is None:
            raise GecStudyError("the bundle has no output for it")
        basis, metric = result.basis, _metric(result.basis)
        gold = self._gold(basis, output)
        lines = read_output(self.bundle, output, gold.load().sources)
        try:
            found = metrics.score(lines, gold, metric, check=False)
        except GecStudyError as error:
            raise Unchecked(str(error)) from None
        if _method(found.signature) != _method(basis.signature):
            raise Unchecked(f"it was scored as {basis.signature}, and here as {found.signature}")
        if output.groups and len(output.groups) != len(lines):
            raise GecStudyError("its groups do not fit its sentences")
        # The stated caveats stay, and any further one is a difference.
        stated = replace(found, gold=basis.gold, signature=basis.signature, groups=output.groups)
        return stated.marked(*found.caveats)

    def differences(self, result: Result, found: Scores) -> Iterator[str]:
        measure = found.measure
        if digest(found.hypotheses) != self.contents.outputs[key_of(result)].sha256:
            yield "its output is not the one that was scored"
        if not math.isclose(result.value, found.value, abs_tol=1e-9):
            said, value = measure.text(result.value), measure.text(found.value)
            yield f"{measure} is stated as {said}, and is {value}"
        stated = {"all types": result.total, **result.by_type}
        right = {"all types": found.total, **found.by_type()}
        for name in stated | right:
            if (said := _text(stated.get(name))) != (counts := _text(right.get(name))):
                yield f"the counts of {name} are stated as {said}, and are {counts}"
        for name in found.caveats.keys() - result.basis.caveats.keys():
            yield f"it does not state that {found.caveats[name]}"
        if measure != result.basis.measure:
            yield f"its score is called {result.basis.measure}, and is {measure}"

    def _gold(self, basis: Basis, output: Output) -> Dataset:
        key = basis.gold, basis.gold_hash
        if key not in self._golds:
            same = (each for each in self._candidates(basis, output) if each.identity() == key[1])
            if (gold := next(same, None)) is None:
                remedy = (
                    "differs" if whole_name(basis.gold) in NAMED_SETS else "is not given as --gold"
                )
                raise Unchecked(
                    f"it was scored on {basis.gold} ({key[1][:12]}), and your copy {remedy}"
                )
            self._golds[key] = gold
        return self._golds[key]

    def _candidates(self, basis: Basis, output: Output) -> Iterator[Dataset]:
        """A set that bears a published name is checked against that set alone."""
        if (name := whole_name(basis.gold)) in NAMED_SETS:
            if missing := Dataset(name).missing():
                raise Unchecked(missing[0].removesuffix("."))
            yield from named_candidates(basis.gold)
            return
        unit: Any = "char" if basis.says("unit:char") else "word"
        for first, *references in self.own_gold:
            for tokenize in (False, True):
                with suppress(GecStudyError):
                    language = output.language or None
                    whole = Dataset(
                        first, references, unit=unit, language=language, tokenize=tokenize
                    )
                    whole.identity()
                    yield from parts_named(basis.gold, whole)


def with_scores(result: Result, scores: Scores) -> Result:
    own = {"value": scores.value, "total": scores.total, "by_type": scores.by_type()}
    return replace(result, basis=Basis.of(scores), outputs=output_kind(scores), **own)  # type: ignore[arg-type]


def _metric(basis: Basis) -> Metric:
    """Only a standard one, which needs no model and none of the bundle's code."""
    if (kind := METRICS.get(basis.metric)) is None or not kind.is_standard:
        raise Unchecked(f"the metric {basis.metric} needs a model or the study's own code")
    stated = dict(part.partition(":")[::2] for part in without_caveats(basis.signature).split("|"))
    stated["gold_spans"] = stated.get("gold", "").partition(",")[0]
    options: dict[str, Any] = {}
    try:
        for each in (each for each in fields(kind) if stated.get(each.name)):
            text, wanted = stated[each.name], type(getattr(kind, each.name))
            options[each.name] = text == "True" if wanted is bool else wanted(text)
        return kind(**options)
    except (GecStudyError, ValueError, TypeError):
        raise Unchecked(f"its scorer's settings are unknown: {basis.signature}") from None


def _method(signature: str) -> str:
    """Without the scorer's version, since the figures show whether that matters."""
    return re.sub(r"\|scorer:[^|]*", "", without_caveats(signature))


def _text(counts: Counts | None) -> str:
    return f"{counts.tp} TP, {counts.fp} FP, {counts.fn} FN" if counts else "none"
