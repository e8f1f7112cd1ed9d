"""The step that corrects a data set. It is all that a study asks of a system."""

import time
from dataclasses import dataclass
from typing import Any

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import read_lines, write_lines
from gec_study.errors import GecStudyError
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.scoring.retokenize import rules_of
from gec_study.steps.pretrained import PretrainedFiles
from gec_study.steps.step import Facts, Step, Work
from gec_study.steps.systems.prompted import Prompted
from gec_study.steps.systems.system import ARTIFACTS, Context, System, corrected_by
from gec_study.steps.train import CHECKPOINT, Train

HYPOTHESES = "hypotheses.txt"


@dataclass(frozen=True)
class Decode(Step):
    """Corrects the sources of `data` with a trained model, an ensemble of them, or a System."""

    model: Train | tuple[Train, ...] | System | Pretrained
    data: Dataset
    beam: int = 5

    def __post_init__(self) -> None:
        self._expect("data", isinstance(self.data, Dataset), "a Dataset")
        self._expect_whole("beam")
        if isinstance(self.model, Pretrained):
            object.__setattr__(self, "model", Prompted(self.model, self.data.unit))
        if self.system is not None:
            return
        members = self.members
        object.__setattr__(self, "model", members[0] if len(members) == 1 else members)
        trained = bool(members) and all(isinstance(member, Train) for member in members)
        self._expect("model", trained, "a Train step, a tuple of them, or a system such as Command")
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
    def system(self) -> System | None:
        """None for a trained model or an ensemble."""
        return self.model if isinstance(self.model, System) else None

    @property
    def members(self) -> tuple[Train, ...]:
        """Its trained models. A system has none."""
        if isinstance(self.model, System | Pretrained):
            return ()
        return tuple(self.model) if isinstance(self.model, tuple | list) else (self.model,)

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return self.system is None or self.system.uses_gpu

    @property
    def label(self) -> str:
        if self.system is not None:
            return f"decode {self.data.name} with {self.system.label}"
        ensemble = f" with an ensemble of {len(self.members)}" if len(self.members) > 1 else ""
        return f"decode {self.data.name}{ensemble}"

    def dependencies(self) -> list[Step]:
        return [*super().dependencies(), *self._system_needs()]

    def outside_facts(self) -> Facts:
        if self.system is None:
            return {}
        own = {"version": self.system.version, "needs": [s.key for s in self._system_needs()]}
        return {"system": own | self.system.outside_facts(self.data)}

    def check(self) -> None:
        if self.system is not None:
            self.system.check(self.data)

    def _system_needs(self) -> list[Step]:
        if self.system is None:
            return []
        decoded = [decoding(member, self.data, self.beam) for member in self.system.members()]
        return [*decoded, *self.system.needs(self.data)]

    def build(self, work: Work) -> Facts:
        sources, began = self.data.load().sources, time.perf_counter()
        outputs, facts = self._by_system(work) if self.system else self._by_network(work)
        write_lines(work.folder / HYPOTHESES, outputs)
        return {"sentences": len(sources), "seconds": time.perf_counter() - began} | facts

    def _by_system(self, work: Work) -> tuple[list[str], Facts]:
        def outputs_of(member: Any) -> list[str]:
            return read_lines(work.path(decoding(member, data, self.beam)) / HYPOTHESES)

        assert self.system is not None
        data, artifacts = self.data, work.folder / ARTIFACTS
        artifacts.mkdir()
        context = Context(
            data, data.unit, data.language, self.beam, work.device, artifacts, work.path, outputs_of
        )
        return corrected_by(self.system, data.load().sources, context), context.facts

    def _by_network(self, work: Work) -> tuple[list[str], Facts]:
        from gec_study.decoding.rewriter import Rewriter
        from gec_study.models.devices import choose_device

        checkpoints = [work.path(member) / CHECKPOINT for member in self.members]
        rewriter = Rewriter.load(checkpoints, choose_device(work.device))
        gold = self.data.load()
        # A pretrained model writes ordinary text, which must be cut as the gold is.
        pretrained = isinstance(self.members[0].vocabulary, PretrainedFiles)
        cut = rules_of(gold) if pretrained and gold.unit == "word" else None
        return rewriter.rewrite(gold.sources, self.beam, cut=cut), {}


def decoding(member: Any, data: Dataset, beam: int = Decode.beam) -> Decode:
    """The step that gives a member's output for `data`."""
    return member.but(data=data) if isinstance(member, Decode) else Decode(member, data, beam)
