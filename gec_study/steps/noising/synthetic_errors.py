"""The step that corrupts clean text by rules."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import get_args

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.pairs import pairs_of
from gec_study.corpora.sizes import Size
from gec_study.errors import GecStudyError
from gec_study.steps.back_translate import BYTES_A_TOKEN, SeedCorpus
from gec_study.steps.noising.confusions import Confusions, Kind
from gec_study.steps.noising.noiser import Noiser
from gec_study.steps.prepare import AnyVocabulary
from gec_study.steps.pseudo_data import PseudoData
from gec_study.steps.step import Work
from gec_study.steps.workload import Device, Workload

# The seed corpus is in random order, so its start gives its words and their frequencies.
COUNTED_SENTENCES = 200_000
SENTENCES_A_SECOND = 30_000


@dataclass(frozen=True)
class SyntheticErrors(PseudoData):
    """Corrupts each sentence of `clean` `copies` times, by rules.

    `spelling`, `inflection`, `function_words` and `word_choice` are errors for each token, and
    `scale` multiplies all four. With `fit_to`, the confusions and any rate that is not given are
    those of that corpus's edits, in any language. Without it they are built in, for English.
    """

    clean: SeedCorpus
    _: KW_ONLY
    fit_to: Dataset | None = None
    spelling: float | None = None
    inflection: float | None = None
    function_words: float | None = None
    word_choice: float | None = None
    scale: float = 1.0
    copies: int = 1
    seed: int = 1

    def __post_init__(self) -> None:
        for name in self._given_rates:
            self._expect_within(name, "[0, 1]")
        self._expect_within("scale", "(0, inf)")
        self._expect_whole("copies")
        self._expect_whole("seed", least=0)
        text, fit_to = self.clean.data, self.fit_to
        if fit_to is None:
            self._expect(
                "fit_to", text.language == "en", "a corpus: the built-in rules are English"
            )
            self._expect("word_choice", not self.word_choice, "it only with fit_to")
        else:
            alike = (fit_to.language, fit_to.unit) == (text.language, text.unit)
            self._expect("fit_to", alike, f"a corpus in the language and unit of {text.name}")
            self._expect("fit_to", fit_to.role != "test", "a corpus that is no test set")

    @property
    def _given_rates(self) -> dict[Kind, float]:
        rates = {kind: getattr(self, kind) for kind in get_args(Kind)}
        return {kind: rate for kind, rate in rates.items() if rate is not None}

    @property
    def short_label(self) -> str:
        return f"synthetic errors in {self.clean.data.name}"

    @property
    def clean_text(self) -> Dataset:
        return self.clean.data

    def expected_size(self, vocabulary: AnyVocabulary) -> Size:
        return self.clean.size(vocabulary, self.clean.sentences * self.copies)

    def workload(self, device: Device) -> Workload:
        sentences = self.clean.sentences * self.copies
        tokens = sentences * self.clean.max_tokens / 2
        return Workload(sentences / SENTENCES_A_SECOND, BYTES_A_TOKEN * tokens)

    def pairs(self, work: Work) -> Iterator[tuple[str, str]]:
        counted = islice(self.clean.read(work), COUNTED_SENTENCES)
        counts = Counter(word for sentence in counted for word in sentence.split())
        confusions = self._confusions({word for word, count in counts.items() if count > 1})
        rates = {k: self.scale * rate for k, rate in (confusions.rates | self._given_rates).items()}
        noiser = Noiser(confusions, rates, counts, self.seed)
        for _ in range(self.copies):
            yield from ((noiser(sentence), sentence) for sentence in self.clean.read(work))

    def _confusions(self, lexicon: set[str]) -> Confusions:
        if self.fit_to is None:
            return Confusions.english(lexicon)
        pairs = (pair for each in self.fit_to.stream() for pair in pairs_of(each, True))
        if not (fitted := Confusions.fitted(pairs, lexicon)).rates:
            raise GecStudyError(f"{self.fit_to.name} has no edits to fit to. Check its references.")
        return fitted
