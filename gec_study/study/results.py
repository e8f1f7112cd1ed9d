"""What a study found, as plain values. Reports are made from these and from nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol

from gec_study.combining.learning import Trust
from gec_study.scoring.caveats import caveats_in, without_caveats
from gec_study.scoring.scores import Counts, Measure, Scores
from gec_study.study.budgets import Stage
from gec_study.study.criteria import Criteria
from gec_study.study.space import Point

IMPORTED = "imported"
EMPTY, UNCHANGED, VARIED = "empty", "unchanged", "varied"
# The one set whose scores come from a server, and what their signature says in place of versions.
BEA_TEST, SERVER = "bea-test", "scorer:server"


@dataclass(frozen=True, eq=False)
class Basis:
    """How a score was made. Two scores can be compared only if theirs are equal.

    The set's name and the signature's caveats do not count for that.
    """

    gold: str
    gold_hash: str
    metric: str
    signature: str
    measure: Measure = field(default_factory=Measure)

    @classmethod
    def of(cls, scores: Scores) -> "Basis":
        return cls(
            scores.gold, scores.gold_identity, scores.metric, scores.signature, scores.measure
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Basis) and self._compared == other._compared

    def __hash__(self) -> int:
        return hash(self._compared)

    @property
    def _compared(self) -> tuple[str, str, str]:
        return self.gold_hash, self.metric, without_caveats(self.signature)

    @property
    def caveats(self) -> dict[str, str]:
        """Why the score cannot stand beside published ones, by name."""
        return caveats_in(self.signature)

    def __str__(self) -> str:
        return f"{self.gold} ({self.gold_hash[:8]}), {self.signature}"

    def says(self, part: str) -> bool:
        return part in self.signature.split("|")


@dataclass(frozen=True)
class Result:
    """One run on one set. `folder` holds its artifacts. A metric without edits has no counts."""

    run_id: str
    seed: int | None
    folder: str
    basis: Basis
    value: float
    total: Counts | None
    by_type: dict[str, Counts]
    # As `output_kind` gives it.
    outputs: str = field(default=VARIED, compare=False)

    @property
    def has_sentences(self) -> bool:
        """A scoring server returns only totals."""
        return not self.basis.says(SERVER)


def output_kind(scores: Scores) -> str:
    """EMPTY or UNCHANGED if every output is so, and otherwise VARIED."""
    outputs = [line.split() for line in scores.hypotheses]
    if not any(outputs):
        return EMPTY
    return UNCHANGED if outputs == [line.split() for line in scores.sources] else VARIED


@dataclass(frozen=True)
class PseudoCorpus:
    run_id: str
    pairs: int


@dataclass(frozen=True)
class SystemResults:
    """A trial, baseline, finalist, condition, ensemble or imported system, with all its seeds.

    A split is what starts a metric's key: "dev", "conll-2014", "conll-2014/errant".
    `runs` maps each seed to its MLflow run, and `pseudo` to the corpora that it was trained on.
    """

    name: str
    role: str
    state: str
    run_id: str
    runs: dict[int | None, str]
    results: dict[str, list[Result]]
    planned_seeds: int = 1
    point: Point = field(default_factory=dict)
    origin: str = ""
    baseline: str = ""
    failure: str = ""
    pseudo: dict[int | None, list[PseudoCorpus]] = field(default_factory=dict)
    # By dotted names, such as "model.width".
    settings: dict[str, Any] = field(default_factory=dict)
    # Such as "parameters", "training_seconds" and "sentences_per_second".
    cost: dict[str, float] = field(default_factory=dict)
    # The training of its first seed.
    stages: Sequence[Stage] = ()
    # What the user's own steps logged, as "Step/name".
    logged: dict[str, float] = field(default_factory=dict)
    number: int = 0
    # The keys of its first seed's curves.
    curves: Sequence[str] = ()
    # Why it was pruned, if it was.
    pruned: str = ""
    # The names of the systems that it combines.
    members: Sequence[str] = ()
    # The key of each seed's dev score. Two systems with the same keys are the same system.
    score_keys: Sequence[str] = ()
    # Those that its search's objectives and constraints name.
    values: dict[str, float] = field(default_factory=dict)
    # For each seed: the decoding settings that it tried on dev, each with its scores.
    tried: Sequence[Sequence[dict[str, Any]]] = ()

    def is_same_as(self, other: "SystemResults") -> bool:
        return bool(self.score_keys) and self.score_keys == other.score_keys

    def on(self, split: str) -> list[Result]:
        """A result for each seed. Empty until all are in, and if they were scored differently."""
        found = self.results.get(split, [])
        whole = len(found) >= self.planned_seeds and len({each.basis for each in found}) == 1
        return found if whole else []

    def basis(self, split: str) -> Basis:
        return self.on(split)[0].basis

    def mean(self, split: str) -> float:
        return fmean(result.value for result in self.on(split))

    def shown(self, split: str) -> list[float]:
        """Each seed's score on the scale that it is printed in."""
        return [result.basis.measure.factor * result.value for result in self.on(split)]

    def shown_mean(self, split: str) -> float:
        return fmean(self.shown(split))


@dataclass(frozen=True)
class Axis:
    """A dimension of a search. A choice has no range, unless it is among numbers."""

    name: str
    range: tuple[float, float] | None = None
    log: bool = False


@dataclass(frozen=True)
class SpaceChange:
    """A dimension that was added has no `before`, and one that was removed no `after`."""

    first_trial: int
    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class EditPairs:
    """The edit pairs of one error type in `sentences` pseudo pairs, and how many are distinct."""

    tokens: int
    types: int
    sentences: int


@dataclass(frozen=True)
class DatasetSize:
    """`split` is train, valid, test or seed. `references` is the most that a sentence has."""

    name: str
    split: str
    sentences: int
    references: int | None = None


class Archive(Protocol):
    """What is too large to read for every run, and is fetched when a report asks for it."""

    def scores(self, result: Result) -> Scores: ...

    def curve(self, run_id: str, key: str) -> dict[int, float]: ...

    def confidence(self, run_id: str) -> dict[str, list[float]]: ...

    def trust(self, run_id: str) -> list[Trust]: ...

    def edit_pairs(self, corpus: PseudoCorpus) -> dict[str, EditPairs]: ...


@dataclass(frozen=True)
class StudyResults:
    """`kind` is search, comparison or imported. `tests` are splits, the verdict's first."""

    name: str
    kind: str
    state: str
    experiment_id: str
    run_id: str
    systems: list[SystemResults]
    archive: Archive
    axes: list[Axis] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)
    winner: str = ""
    tested_winners: list[str] = field(default_factory=list)
    provenance: dict[str, str] = field(default_factory=dict)
    datasets: list[DatasetSize] = field(default_factory=list)
    # The names of runs that were deleted in MLflow, and so are not among `systems`.
    deleted: list[str] = field(default_factory=list)
    mlflow_url: str = ""
    # Whether the search's winner, or one of its seeds, is among those.
    winner_is_lost: bool = False
    # How many points a search's grid has, if it has one.
    grid_size: int = 0
    criteria: Criteria = field(default_factory=Criteria)
    space_changes: list[SpaceChange] = field(default_factory=list)
    # Its seeds, and a search's space, sampler, finalists and pruning.
    design: dict[str, Any] = field(default_factory=dict)
    # The seconds of all its steps, by the hardware that built them.
    compute: dict[str, float] = field(default_factory=dict)
    # Whose bundle it was imported from, if it is not this home's own.
    owner: str = ""

    def having(self, *roles: str) -> list[SystemResults]:
        return [system for system in self.systems if system.role in roles]

    def named(self, name: str) -> SystemResults | None:
        """One of the study's own systems: an imported "baseline" must not pass for its baseline."""
        own = (s for s in self.systems if s.role != IMPORTED or self.kind == IMPORTED)
        return next((system for system in own if system.name == name), None)
