"""Steps that make pseudo data: clean sentences, corrupted by a reversed model."""

import itertools
import json
import math
import shutil
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import stream_lines, write_lines
from gec_study.corpora.sizes import Size, seed_size
from gec_study.decoding.search_settings import Sampling
from gec_study.errors import GecStudyWarning
from gec_study.scoring.annotation.annotate import annotate
from gec_study.steps.prepare import AnyVocabulary, GeneratedPairs
from gec_study.steps.step import Facts, Step, Use, Work
from gec_study.steps.train import CHECKPOINT, Train
from gec_study.steps.workload import Device, Workload

if TYPE_CHECKING:
    from gec_study.decoding.rewriter import Rewriter

CLEAN, CORRUPTED, NOISE = "clean.txt", "corrupted.txt", "noise.json"
BISECTIONS, BYTES_A_TOKEN = 7, 28


@dataclass(frozen=True)
class SeedCorpus(Step):
    """A random sample of clean, tokenised, distinct sentences of `data`, in random order."""

    data: Dataset
    sentences: int
    max_tokens: int = 80
    seed: int = 0

    def __post_init__(self) -> None:
        self._expect("data", self.data.role != "test", "text that is no test set")
        self._expect_whole("sentences", "max_tokens")

    @property
    def label(self) -> str:
        return f"sample {self.sentences:,} seed sentences of {self.data.name}"

    def data_uses(self) -> dict[Dataset, Use]:
        return {self.data: "seed"}

    def size(self, vocabulary: AnyVocabulary, sentences: float | None = None) -> Size:
        count = sentences or self.sentences
        return seed_size(self.data, count, self.max_tokens, vocabulary.known_size)

    def read(self, work: Work) -> Iterator[str]:
        """Its sentences, for a step that has it among its settings."""
        return stream_lines(work.path(self) / CLEAN)

    def build(self, work: Work) -> Facts:
        from gec_study.corpora.seed_text.seed import prepare_seed

        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", GecStudyWarning)
            report = prepare_seed(
                self.data,
                work.folder / CLEAN,
                sentences=self.sentences,
                seed=self.seed,
                max_tokens=self.max_tokens,
            )
        notes = [str(each.message) for each in caught if each.category is GecStudyWarning]
        return asdict(report) | {"notes": notes}


@dataclass(frozen=True, kw_only=True)
class _Corruption(Step):
    model: Train
    clean: SeedCorpus
    beam: int = 5
    seed: int = 1

    def __post_init__(self) -> None:
        reverse = isinstance(self.model, Train) and self.model.reverse
        self._expect("model", reverse, "a Train step with reverse=True")
        self._expect_whole("beam")
        self._expect_whole("seed", least=0)

    def dependencies(self) -> list[Step]:
        # The seed corpus first: if it is empty, no model should be trained to corrupt it.
        return [self.clean, *(step for step in super().dependencies() if step is not self.clean)]

    @property
    def maker(self) -> str:
        return f"{self.model.model.title} {self.model.seed}"

    def _search_workload(self, device: Device, sentences: float) -> Workload:
        text = self.clean.size(self.model.vocabulary, sentences)
        return Workload(device.search_seconds(self.model.network_size, text, self.beam))

    def _load(self, work: Work, start: int, stop: int) -> tuple["Rewriter", list[str]]:
        from gec_study.decoding.rewriter import Rewriter
        from gec_study.models.devices import choose_device

        rewriter = Rewriter.load([work.path(self.model) / CHECKPOINT], choose_device(work.device))
        return rewriter, list(itertools.islice(self.clean.read(work), start, stop))


@dataclass(frozen=True, kw_only=True)
class NoiseFor(_Corruption):
    """The β at which `model` makes about `edits` edits a sentence, on a sample, by bisection."""

    edits: float
    sample: int = 200

    uses_gpu = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect_within("edits", "(0, inf)")
        self._expect_whole("sample")

    @property
    def label(self) -> str:
        return f"find the noise at which {self.maker} makes {self.edits:g} edits a sentence"

    def workload(self, device: Device) -> Workload:
        return self._search_workload(device, self.sample * BISECTIONS)

    def build(self, work: Work) -> Facts:
        rewriter, clean = self._load(work, 0, self.sample)

        def edits_at(noise: float) -> float:
            corrupted = rewriter.rewrite(clean, self.beam, noise, self.seed)
            return sum(map(len, annotate(corrupted, clean, "plain"))) / len(clean)

        low, high = 0.0, 16.0
        tried = {low: edits_at(low)}
        while tried[0.0] < self.edits and high - low > 0.25:
            middle = (low + high) / 2
            tried[middle] = edits_at(middle)
            low, high = (middle, high) if tried[middle] < self.edits else (low, middle)
        noise = min(tried, key=lambda each: abs(tried[each] - self.edits))
        (work.folder / NOISE).write_text(json.dumps(noise), encoding="utf-8")
        note = (
            f"{self.maker} makes {tried[noise]:.1f} edits a sentence at β = {noise:g}, the nearest "
            f"it comes to the {self.edits:g} asked for."
        )
        missed = abs(tried[noise] - self.edits) > 0.25 * self.edits
        return {"noise": noise, "edits_per_sentence": tried[noise], "notes": [note] * missed}


@dataclass(frozen=True, kw_only=True)
class _NoisySearch(_Corruption):
    noise: float | NoiseFor | Sampling
    shard_size: int = 100_000

    def __post_init__(self) -> None:
        super().__post_init__()
        self._expect_whole("shard_size")
        if isinstance(self.noise, Real):
            self._expect_within("noise", "[0, inf)")
        if self._sampling:
            object.__setattr__(self, "beam", 1)

    @property
    def _sampling(self) -> Any:
        return None if isinstance(self.noise, Real | NoiseFor) else self.noise

    def _beta(self, work: Work) -> float:
        if isinstance(self.noise, NoiseFor):
            return json.loads((work.path(self.noise) / NOISE).read_text(encoding="utf-8"))
        return float(self.noise) if isinstance(self.noise, Real) else 0.0


@dataclass(frozen=True, kw_only=True)
class Shard(_NoisySearch):
    """A fixed slice with a seed of its own, so it is the same whichever worker makes it."""

    index: int

    uses_gpu = True
    implied_at_version = 1

    @property
    def label(self) -> str:
        return f"back-translate shard {self.index} with {self.maker}"

    def workload(self, device: Device) -> Workload:
        left = self.clean.sentences - self.index * self.shard_size
        return self._search_workload(device, min(self.shard_size, left))

    def build(self, work: Work) -> Facts:
        import numpy as np

        from gec_study.training.token_pairs import append_pairs

        start = self.index * self.shard_size
        rewriter, clean = self._load(work, start, start + self.shard_size)
        seed = int(np.random.SeedSequence([self.seed, self.index]).generate_state(1)[0])
        if self._sampling:
            corrupted = rewriter.sample(clean, self._sampling, seed)
        else:
            corrupted = rewriter.rewrite(clean, self.beam, self._beta(work), seed)
        write_lines(work.folder / CORRUPTED, corrupted)
        encode = rewriter.subwords.encode
        append_pairs(work.folder, encode(corrupted), encode(clean))
        return {"pairs": len(clean)}


@dataclass(frozen=True, kw_only=True)
class BackTranslate(_NoisySearch, GeneratedPairs):
    """Corrupts `clean` with `model`.

    `noise` is the β of noisy beam search, a `NoiseFor` step that finds one, or `Sampling`.
    """

    @property
    def vocabulary(self) -> AnyVocabulary:
        return self.model.vocabulary

    def text_pairs(self, work: Work) -> Iterator[tuple[str, str]]:
        corrupted = stream_lines(work.path(self) / CORRUPTED)
        return zip(corrupted, self.clean.read(work), strict=True)

    @property
    def label(self) -> str:
        noise = f" at β = {self.noise:g}" if isinstance(self.noise, Real) else ""
        noise += f" by {self._sampling.label}" if self._sampling else ""
        return f"back-translate {self.clean.sentences:,} sentences with {self.maker}{noise}"

    @property
    def short_label(self) -> str:
        return f"pseudo data of {self.maker}"

    @property
    def clean_text(self) -> Dataset:
        return self.clean.data

    def expected_size(self, vocabulary: AnyVocabulary) -> Size:
        return self.clean.size(vocabulary)

    def workload(self, device: Device) -> Workload:
        return Workload(0.0, BYTES_A_TOKEN * self.expected_size(self.vocabulary).pieces)

    def brief_settings(self) -> Facts:
        noise = getattr(self.noise, "label", self.noise)
        return self.settings() | {"model": self.model.label, "noise": noise}

    def shard_steps(self) -> list[Step]:
        return list(self._shards)

    @cached_property
    def _shards(self) -> list[Step]:
        shared = {field.name: getattr(self, field.name) for field in fields(self)}
        count = math.ceil(self.clean.sentences / self.shard_size)
        return [Shard(**shared, index=index) for index in range(count)]

    def dependencies(self) -> list[Step]:
        return [*super().dependencies(), *self.shard_steps()]

    def build(self, work: Work) -> Facts:
        from gec_study.training.token_pairs import FILES

        shards = [work.path(shard) for shard in self.shard_steps()]
        for name in (CORRUPTED, *FILES):
            _join([shard / name for shard in shards], work.folder / name)
        pairs = sum(1 for _ in stream_lines(work.folder / CORRUPTED))
        return {"pairs": pairs} | ({} if self._sampling else {"noise": self._beta(work)})


def _join(parts: list[Path], whole: Path) -> None:
    with whole.open("wb") as joined:
        for part in parts:
            with part.open("rb") as file:
                shutil.copyfileobj(file, joined)
