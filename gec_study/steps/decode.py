"""The step that corrects a data set. It is all that a study asks of a system."""

import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import stream_lines, write_lines
from gec_study.corpora.sizes import size_of
from gec_study.corpora.tokens import cut_to_unit
from gec_study.decoding.edit_confidence import confident
from gec_study.decoding.passes import RepeatedPasses
from gec_study.decoding.search_settings import SearchSettings
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.scoring.metric import Metric
from gec_study.settings import added_later
from gec_study.steps.best_settings import TRIED, BestOf, ChooseSettings, best_settings, read_tried
from gec_study.steps.edit_scores import EDITS, ScoreEdits, read_edits
from gec_study.steps.step import ARTIFACTS, Facts, Step, Use, Work
from gec_study.steps.store import MANIFEST
from gec_study.steps.systems.given import as_system
from gec_study.steps.systems.system import HYPOTHESES as HYPOTHESES
from gec_study.steps.systems.system import Context, System, corrected_by
from gec_study.steps.train import Train
from gec_study.steps.workload import Device, Workload
from gec_study.timing import working_time

_LACKS = dict.fromkeys(("length_penalty", "n_best"), "is not decoded by beam search") | {
    "edit_bias": "is no tagger and is not decoded by beam search",
    "min_error_probability": "is no tagger",
    "threshold": "has no probabilities; search its own settings",
    "iterations": "does not iterate: give it to a CMLM only",
}


@dataclass(frozen=True)
class Decode(Step):
    """Corrects the sources of `data` with a trained model, an ensemble of them, or a System.

    An edit whose confidence is below `threshold` is dropped. A sentence is corrected again until
    it stops changing, in at most `passes` passes. Both start from the plain output, decoded once.
    `iterations` are those of a CMLM's mask-predict, for which `beam` counts the lengths tried.

    A positive `edit_bias` makes more edits, and a negative one fewer. A tagger leaves a sentence
    alone unless some token is wrong with `min_error_probability`.

    A setting that is a `BestOf` is chosen on `chosen_on`, which by default is `data`. A study's
    test sets then get the value that was chosen on dev.
    """

    model: Train | tuple[Train, ...] | System | Pretrained
    data: Dataset
    beam: int = 5
    _: KW_ONLY
    threshold: float | BestOf = added_later(0.0)
    passes: int | BestOf = added_later(1)
    length_penalty: float | BestOf = added_later(1.0)
    n_best: int = added_later(1)
    iterations: int | BestOf = added_later(10)
    edit_bias: float | BestOf = added_later(0.0)
    min_error_probability: float | BestOf = added_later(0.0)
    chosen_on: Dataset | None = added_later(None)
    # The metric and β by which it is chosen. A `Score` of this step sets its own.
    chosen_by: tuple[str | Metric, float | None] | None = added_later(None)

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", self.threshold or 0.0)
        trainings = self.system.trainings
        given = trainings[0] if len(trainings) == 1 else trainings or self.system
        object.__setattr__(self, "model", given)
        if self._open:
            self._check_choice()
        else:
            self._check_settings()
            vars(self).update(chosen_on=None, chosen_by=None)
        for training in trainings:
            if (unit := training.vocabulary.unit) != self.data.unit:
                chinese = (self.data.language, self.data.unit) == ("zh", "word")
                such = ", such as data.in_characters()" * chinese
                self._expect(
                    "data", False, f"a set whose unit is {unit!r}, as the model's is{such}"
                )
            training.check_language_of(self.data, "Give dev and test sets in its language.")

    def _check_choice(self) -> None:
        dev = self.chosen_on or self.data
        vars(self).update(chosen_on=dev, chosen_by=self.chosen_by or (dev.metric, None))
        self._expect("chosen_on", dev.role != "test", "a dev set to choose the BestOf on")
        _ = self.choice  # each candidate checks its own settings

    def _check_settings(self) -> None:
        self._expect_whole("beam", "passes", "n_best", "iterations")
        self._expect_within("threshold", "[0, 1]")
        self._expect_within("length_penalty", "[0, 10]")
        self._expect("n_best", self.n_best <= self.beam, f"at most the beam, {self.beam}")
        self._expect_within("edit_bias", "[-20, 20]")
        self._expect_within("min_error_probability", "[0, 1]")
        for name in self.tuning.keys() - {"passes", *self.system.search_options}:
            self._expect(name, False, f"none, as {self.system.label} {_LACKS[name]}")
        if self.beam == 1:  # greedy search has no outputs to choose between
            object.__setattr__(self, "length_penalty", 1.0)

    @cached_property
    def system(self) -> System:
        return as_system(self.model, self.data.unit)

    @property
    def trainings(self) -> tuple[Train, ...]:
        return self.system.trainings

    @cached_property
    def plain(self) -> "Decode":
        """The output that its threshold and further passes start from."""
        return self.but(threshold=0, passes=1) if self._revises else self

    @property
    def _revises(self) -> bool:
        return not self._open and bool(self.threshold or self.passes != 1)

    @property
    def _open(self) -> dict[str, Sequence[float]]:
        """The values of each setting that is yet to be chosen."""
        return {n: each.values for n, each in self._given.items() if isinstance(each, BestOf)}

    @property
    def _given(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(SearchSettings)}

    @cached_property
    def choice(self) -> ChooseSettings | None:
        if not (self._open and self.chosen_by):
            return None
        points = (dict(zip(self._open, row, strict=True)) for row in product(*self._open.values()))
        candidates = tuple(self.but(data=self.chosen_on, **point) for point in points)
        return ChooseSettings(candidates, tuple(self._open), *self.chosen_by)

    @property
    def tuning(self) -> dict[str, Any]:
        """The settings beyond the beam that are not at their defaults, a BestOf as text."""
        fixed = {name: value for name, value in self._given.items() if name not in self._open}
        return SearchSettings(**fixed).tuning | {
            name: str(self._given[name]) for name in self._open
        }

    def search(self, path: Callable[[Step], Path]) -> SearchSettings:
        """With the values that were chosen."""
        chosen: Facts = best_settings(read_tried(path(self.choice))) if self.choice else {}
        return SearchSettings(**self._given | chosen)

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        if self._open and self.data == self.chosen_on:
            return False
        if self._open or self.passes != 1:
            return self.system.uses_gpu or bool(self.system.members())
        return self.system.uses_gpu and not self.threshold

    @property
    def label(self) -> str:
        by = "" if len(self.trainings) == 1 else f" with {self.system.label}"
        return f"decode {self.data.name}{by}" + "".join(
            f", {name}={value if name in self._open else format(value, 'g')}"
            for name, value in self.tuning.items()
        )

    def data_uses(self) -> dict[Dataset, Use]:
        return {self.data: "decode"}

    def workload(self, device: Device) -> Workload:
        if (
            (self.threshold and not self._open)
            or self.system.members()
            or self.data == self.chosen_on
        ):
            return Workload(None if self.uses_gpu else 0.0)  # it reads stored outputs
        each = [
            device.search_seconds(
                m.network_size, size_of(self.data, m.vocabulary.known_size), self.beam
            )
            for m in self.trainings
        ]
        return Workload(_total(each))

    def dependencies(self) -> list[Step]:
        needs = self.system.needs(self.data)
        return [*super().dependencies(), *filter(None, [self.choice]), *self._inputs, *needs]

    def outside_facts(self) -> Facts:
        if self.trainings:
            return {}
        return {"system": {"version": self.system.version} | self.system.outside_facts(self.data)}

    def check(self) -> None:
        if not self.data.missing():
            self.system.check(self.data)

    @cached_property
    def _inputs(self) -> list[Step]:
        """The steps on the same data whose results it reads."""
        if self._revises and self.passes != 1:
            return [self.but(passes=1)]
        if self._revises:
            plain = self.but(threshold=0)
            return [plain, ScoreEdits(plain, self.system, self.data)]
        return [decoding(member, self.data, self.beam) for member in self.system.members()]

    def build(self, work: Work) -> Facts:
        if not self.choice:
            return self._build(work)
        chosen = best_settings(read_tried(work.path(self.choice)))
        if self.data == self.chosen_on:
            facts = _copy_output(work.path(self.but(**chosen)), work.folder)
        else:
            facts = self._build(work)
        shutil.copyfile(work.path(self.choice) / TRIED, work.folder / ARTIFACTS / TRIED)
        return facts | {f"chosen_{name}": value for name, value in chosen.items()}

    def _build(self, work: Work) -> Facts:
        sources, inputs = self.data.load().sources, [work.path(step) for step in self._inputs]
        earlier = list(map(_facts_in, inputs))
        context = self.context(work.path, work.device, work.folder / ARTIFACTS)
        context.artifacts.mkdir()
        began = working_time()
        if self._revises:
            outputs, facts = self._revised(sources, inputs, context), dict(earlier[0])
        else:
            passes = running(self.system, context)
            first = passes.confident(sources, self._decoded(sources, context))
            outputs = passes.after_first(sources, first)
            facts = {"parameters": _total(each.get("parameters") for each in earlier)}
            facts |= context.facts
        own = working_time() - began if self.system.is_timed else None
        seconds = _total([own, *(each.get("decoding_seconds") for each in earlier)])
        write_lines(work.folder / HYPOTHESES, outputs)
        return facts | {"sentences": len(sources), "decoding_seconds": seconds}

    def stored_outputs(self, path: Callable[[Step], Path]) -> list[str]:
        return cut_to_unit(list(stream_lines(path(self) / HYPOTHESES)), self.data.unit)

    def _decoded(self, sources: list[str], context: Context) -> list[str]:
        def outputs_of(member: Any) -> list[str]:
            return decoding(member, self.data, self.beam).stored_outputs(context.path)

        stored = replace(context, data=self.data, outputs_of=outputs_of)
        return corrected_by(self.system, sources, stored)

    def _revised(self, sources: list[str], inputs: list[Path], context: Context) -> list[str]:
        """The earlier output after further passes, or without its unsure edits."""
        _copy_artifacts(inputs[0], context.artifacts.parent)
        if self.passes != 1:
            first = self.but(passes=1).stored_outputs(context.path)
            return running(self.system, context).after_first(sources, first)
        shutil.copyfile(inputs[1] / EDITS, context.artifacts / EDITS)
        pairs = zip(sources, read_edits(inputs[1]), strict=True)
        return [confident(*pair, context.search.threshold) for pair in pairs]

    def context(self, path: Callable[[Step], Path], device: str, artifacts: Path) -> Context:
        """For new text."""
        unit, language = self.data.unit, self.data.language
        return Context(None, unit, language, device, artifacts, path, search=self.search(path))


def running(system: System, context: Context) -> RepeatedPasses:
    """Corrects any sentences with the context's settings. Members are run as well."""

    known: list[Any] = context.cache.setdefault("members", [])

    def outputs_of(member: Any, sentences: list[str]) -> list[str]:
        def start() -> RepeatedPasses:
            is_decode = isinstance(member, Decode)
            search = member.search(context.path) if is_decode else SearchSettings(context.beam)
            own = replace(context, search=search, facts={}, cache={})
            return running(member.system if is_decode else as_system(member, context.unit), own)

        # Compared by value, since a system may make its members anew each time.
        index = next((i for i, each in enumerate(known) if each == member), len(known))
        known[index : index + 1] = [member]
        return context.loaded(f"member {index}", start)(sentences)

    def rewrite(sentences: list[str]) -> list[str]:
        given = replace(context, outputs_of=partial(outputs_of, sentences=sentences))
        return corrected_by(system, sentences, given)

    log_probs = partial(system.log_probs, context=context)
    return RepeatedPasses(rewrite, log_probs, context.search.threshold, context.search.passes)


def decoding(member: Any, data: Dataset, beam: int = Decode.beam) -> Decode:
    """The step that gives a member's output for `data`."""
    return member.but(data=data) if isinstance(member, Decode) else Decode(member, data, beam)


def _facts_in(folder: Path) -> Facts:
    return json.loads((folder / MANIFEST).read_bytes())["facts"]


def _copy_output(source: Path, folder: Path) -> Facts:
    shutil.copyfile(source / HYPOTHESES, folder / HYPOTHESES)
    (folder / ARTIFACTS).mkdir()
    _copy_artifacts(source, folder)
    return _facts_in(source)


def _copy_artifacts(source: Path, folder: Path) -> None:
    if (source / ARTIFACTS).is_dir():
        shutil.copytree(source / ARTIFACTS, folder / ARTIFACTS, dirs_exist_ok=True)


def _total(parts: Iterable[float | None]) -> float | None:
    """None if there are no parts, or any is unknown."""
    listed = list(parts)
    return sum(filter(None, listed)) if listed and None not in listed else None
