"""The two kinds of study: a search for the best point, and a comparison of fixed conditions."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from gec_study.corpora.dataset import Dataset
from gec_study.errors import GecStudyError
from gec_study.settings import Settings, hint
from gec_study.steps.decode import Decode
from gec_study.steps.evaluate import Score
from gec_study.steps.step import upstream_first
from gec_study.study.entry import DEV, Entry, Role, Run
from gec_study.study.evaluation import evaluate
from gec_study.study.space import Choice, Dimension, Float, Int, Point

Trial = Callable[..., Score]
BASELINE = "baseline"


@dataclass(frozen=True)
class Design(Settings):
    """What both kinds share. The verdict rests on the first of `tests`.

    A new `revision` starts afresh beside a home's earlier one. `gpus_per_trial` is what a trial
    gets where there are GPUs, unless the command line says otherwise.
    """

    name: str
    _: KW_ONLY
    seeds: int | Sequence[int] = 1
    tests: Sequence[Dataset] = ()
    pseudo_sample: int | None = 10_000
    revision: int = 1
    gpus_per_trial: float = 1

    def __post_init__(self) -> None:
        self._expect("name", isinstance(self.name, str) and bool(self.name.strip()), "a name")
        self._expect_whole("revision")
        self._expect_within("gpus_per_trial", "(0, 1]")
        counted = isinstance(self.seeds, int | Sequence) and bool(self.seed_list)
        distinct = counted and len(set(self.seed_list)) == len(self.seed_list)
        self._expect("seeds", distinct, "a count of 1 or more, or a list of distinct seeds")
        listed = isinstance(self.tests, Sequence) and all(
            isinstance(t, Dataset) for t in self.tests
        )
        self._expect("tests", listed, "a list of Dataset")
        names = [DEV, *(test.name for test in self.tests)]
        self._expect("tests", len(set(names)) == len(names), "sets with distinct names")
        if self.tests:
            self._expect("tests", self.tests[0].has_references, "first a set that has references")

    @property
    def seed_list(self) -> list[int]:
        return list(range(1, self.seeds + 1) if isinstance(self.seeds, int) else self.seeds)

    def runs(
        self, trial: Trial, point: Point, seeds: Sequence[int], tests: Sequence[Dataset] = ()
    ) -> dict[int | None, Run]:
        """A system that no seed changes has one run."""
        scores = {seed: self._call(trial, point, seed) for seed in seeds}
        distinct, first = len({score.key for score in scores.values()}), scores[seeds[0]]
        if distinct == 1 and (first.output.system or list(seeds) != self.seed_list):
            scores = {seeds[0]: first}
        elif distinct < len(scores):
            raise GecStudyError(
                f"Every seed of {self.name} gives the same steps. Pass `seed` on to Train."
            )
        return {seed: evaluate(score, tests, self.pseudo_sample) for seed, score in scores.items()}

    def _call(self, trial: Trial, point: Point, seed: int) -> Score:
        arguments = {**point, "seed": seed} if _takes_seed(trial) else point
        _check_arguments(trial, list(arguments))
        score = trial(**arguments)
        if not isinstance(score, Score):
            raise GecStudyError(
                f"A trial of {self.name} returns {type(score).__name__}. "
                "Return Score(Decode(model, dev))."
            )
        # A learnt combination decodes the set that it learns from, too.
        for data in (step.data for step in upstream_first([score]) if isinstance(step, Decode)):
            if data.role == "test" or data.origin in [test.origin for test in self.tests]:
                raise GecStudyError(
                    f"A trial of {self.name} is scored on {data.name}, a test set: what is chosen "
                    "by it cannot be tested on it. Score trials on a dev set, and list this in "
                    "`tests`."
                )
        return score


@dataclass(frozen=True)
class Study(Design):
    """Searches `space` for the point where `trial(**point, seed=…)` scores best on dev.

    `baseline` takes `seed`, and any dimensions that a fair comparison must share with a trial.
    The best `finalists` and their baselines are trained again on `fresh_seeds` new seeds. Only
    the winner among those and its baseline meet `tests`. From epoch `prune_after` on, a trial
    stops if its dev loss is worse than the median of the finished trials'.
    """

    trial: Trial
    _: KW_ONLY
    space: Mapping[str, Dimension]
    baseline: Trial | None = None
    trials: int | None = None
    sampler: str = "tpe"
    always_try: Sequence[Point] = ()
    finalists: int = 3
    fresh_seeds: int = 3
    prune_after: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect_one_of("sampler", ("tpe", "random", "grid"))
        self._expect_whole("finalists", least=0)
        given = (name for name in ("trials", "prune_after") if getattr(self, name) is not None)
        self._expect_whole("fresh_seeds", *given)
        kinds = Int | Choice if self.sampler == "grid" else Dimension
        usable = bool(self.space) and all(isinstance(d, kinds) for d in self.space.values())
        self._expect("space", usable, "a Float, Int or Choice for each name; no Float in a grid")
        self._expect("space", "seed" not in self.space, "the seeds under `seeds`, not to a search")
        for point in self.always_try:
            inside = point.keys() == self.space.keys() and all(
                value in self.space[name] for name, value in point.items()
            )
            self._expect("always_try", inside, f"points that lie in {dict(self.space)}")

    def fixed_points(self) -> list[Point]:
        """The points to try before any is sampled: `always_try`, then a grid's."""
        axes = [d.values for d in self.space.values() if not isinstance(d, Float)]
        grid = itertools.product(*axes) if self.sampler == "grid" else ()
        first = [tuple(point[name] for name in self.space) for point in self.always_try]
        return [dict(zip(self.space, row, strict=True)) for row in dict.fromkeys([*first, *grid])]

    @property
    def budget(self) -> int:
        if self.sampler != "grid":
            return self.trials or 24
        size = len(self.fixed_points())
        return min(self.trials or size, size)

    def corners(self) -> list[Point]:
        """Points that take each dimension to each of its ends, to check a study before it runs."""
        low = {name: dimension.extremes()[0] for name, dimension in self.space.items()}
        ends = [(name, end) for name, d in self.space.items() for end in d.extremes()[1:]]
        return [low, *(low | {name: end} for name, end in ends)]

    def trial_entry(self, name: str, point: Point) -> Entry:
        return Entry(name, "trial", point, self.runs(self.trial, point, self.seed_list))

    def baseline_entry(self, point: Point) -> Entry | None:
        """The baseline that `point` is compared with."""
        if self.baseline is None:
            return None
        taken = inspect.signature(self.baseline).parameters
        shared = {name: value for name, value in point.items() if name in taken}
        name = ", ".join([BASELINE, *(f"{name}={value}" for name, value in shared.items())])
        return Entry(name, "baseline", shared, self.runs(self.baseline, shared, self.seed_list))

    def finalists_of(self, ranked: Sequence[Entry]) -> list[Entry]:
        """The best trials, to repeat on fresh seeds. None if no seed would change any of them."""
        best = list(ranked[: self.finalists])
        return best if any(self._depends_on_seed(entry.params) for entry in best) else []

    def _depends_on_seed(self, point: Point) -> bool:
        seed = self.seed_list[0]
        return len({self._call(self.trial, point, each).key for each in (seed, seed + 100)}) > 1

    def repeated(self, entry: Entry) -> Entry:
        """The same point on seeds that the search never saw."""
        first = max(self.seed_list) + 100
        trial = self.trial if entry.role == "trial" else self.baseline
        assert trial is not None
        runs = self.runs(trial, entry.params, range(first, first + self.fresh_seeds))
        role: Role = "finalist" if entry.role == "trial" else "baseline"
        return Entry(f"{entry.name}, fresh seeds", role, entry.params, runs, origin=entry.name)


@dataclass(frozen=True)
class Comparison(Design):
    """Trains every condition, `condition(seed=…)`, on the same seeds, and tests them all.

    The first condition is the baseline. With several seeds, each also decodes as an ensemble.
    """

    conditions: Mapping[str, Trial]
    _: KW_ONLY
    ensembles: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        usable = isinstance(self.conditions, Mapping) and all(
            map(callable, self.conditions.values())
        )
        self._expect("conditions", usable and bool(self.conditions), "a function for each name")

    def entries(self) -> list[Entry]:
        baseline = next(iter(self.conditions))
        return [
            Entry(
                name,
                "condition",
                {"condition": name},
                self.runs(trial, {}, self.seed_list, self.tests),
                baseline="" if name == baseline else baseline,
            )
            for name, trial in self.conditions.items()
        ]

    def ensemble_of(self, entry: Entry) -> Entry | None:
        if not self.ensembles or not _has_ensemble(entry.runs):
            return None
        scores = [run.dev for run in entry.runs.values()]
        members = tuple(member for score in scores for member in score.output.members)
        joined = scores[0].but(output=scores[0].output.but(model=members))
        run = evaluate(joined, self.tests, self.pseudo_sample)
        baseline = entry.baseline
        if baseline and _has_ensemble(self.runs(self.conditions[baseline], {}, self.seed_list)):
            baseline += ", ensemble"
        name = f"{entry.name}, ensemble"
        return Entry(
            name, "ensemble", entry.params, {None: run}, origin=entry.name, baseline=baseline
        )


def _has_ensemble(runs: Mapping[int | None, Run]) -> bool:
    return len(runs) > 1 and all(run.dev.output.members for run in runs.values())


def _takes_seed(trial: Trial) -> bool:
    parameters = inspect.signature(trial).parameters.values()
    return any(each.name == "seed" or each.kind is each.VAR_KEYWORD for each in parameters)


def _check_arguments(function: Callable[..., Any], names: list[str]) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(**dict.fromkeys(names))
    except TypeError as error:
        title = getattr(function, "__name__", "The trial")
        unknown = [name for name in names if name not in signature.parameters]
        remedy = hint(unknown[0], signature.parameters) if unknown else "Add it to the space."
        raise GecStudyError(
            f"{title}() cannot be called with {', '.join(names)}: {error}. {remedy}"
        ) from None
