"""The step that brings a pretrained model into the store, so that no worker needs the network."""

from dataclasses import dataclass, field
from functools import cache

from gec_study.corpora.corpus import Unit
from gec_study.errors import GecStudyError
from gec_study.models.pretrained import hub
from gec_study.steps.step import Facts, Step, Work


@dataclass(frozen=True)
class PretrainedFiles(Step):
    """Its pieces and weights. It is the vocabulary of every training that starts from it."""

    name: str = field(metadata={"in_key": False})
    revision: str | None = field(metadata={"in_key": False})
    unit: Unit

    @property
    def label(self) -> str:
        return f"fetch {self.name}"

    def outside_facts(self) -> Facts:
        return {"revision": _identity(self.name, self.revision)}

    def check(self) -> None:
        hub.locate(self.name, self.revision)

    def has_the_pieces_of(self, other: Step) -> bool:
        if not isinstance(other, PretrainedFiles):
            return False
        return len({hub.pieces_identity(each.name, each.revision) for each in (self, other)}) == 1

    def build(self, work: Work) -> Facts:
        source = hub.download(self.name, self.revision)
        from gec_study.models.checkpoint import WEIGHTS, save_tensors
        from gec_study.models.pretrained.conversion import convert

        pieces, weights = convert(source, work.folder, self.unit)
        save_tensors(work.folder / WEIGHTS, weights)
        return {"pieces": len(pieces), "parameters": sum(t.numel() for t in weights.values())}


@cache
def _identity(name: str, revision: str | None) -> str:
    # A plan lists steps whose model is out of reach; nothing is ever stored under such a key.
    try:
        return hub.identity(name, revision)
    except GecStudyError:
        return f"missing {name}"
