"""Reading one sentence at a time gives what reading the whole gave."""

import io
import statistics
from random import Random

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from gec_study import Dataset, GecStudyError
from gec_study.corpora.corpus import Sentence
from gec_study.corpora.formats.checks import Sample
from gec_study.corpora.stats import corpus_stats
from gec_study.models.subwords import Subwords

FILES = {
    "a.tsv": ("source\treference\nHe go .\tHe goes .\n", "We is .\n"),
    "a.jsonl": ('{"source": "He go .", "reference": "He goes ."}\n', "{\n"),
    "a.m2": ("S He go .\n\nS We is .\n", "A what\n"),
    "a.txt": ("1\t1\tHe go .\tHe goes .\n", "2\n"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_sentence_comes_before_the_next_is_read(saved, name):
    sentences = Dataset(saved(name, "".join(FILES[name]))).stream()
    assert next(sentences).source == "He go ."
    with pytest.raises(GecStudyError, match="line"):
        next(sentences)


def test_a_selection_is_drawn_as_it_always_was(saved):
    sources = [f"word {number % 40} ." for number in range(50)]
    whole = Dataset(saved("a.txt", "\n".join(sources)))
    drawn = [sources[index] for index in sorted(Random(3).sample(range(50), 9))]
    rest, dev = whole.hold_out(9, seed=3)
    assert dev.load().sources == list(whole.sample(9, seed=3).stream_sources()) == drawn
    assert rest.load().sources == [source for source in sources if source not in drawn]


def test_a_sample_is_small_and_spans_the_stream():
    sample = Sample()
    for number in range(10_000):
        sample.add(number)
    assert (sample.seen, sample.items) == (10_000, list(range(0, 10_000, 32)))


@given(st.lists(st.integers(0, 6), min_size=1, max_size=9))
def test_the_median_length(lengths):
    found = corpus_stats(Sentence("a " * length, ()) for length in lengths)
    assert (found.median, found.tokens) == (statistics.median(lengths), sum(lengths))


@pytest.mark.parametrize("unit", ["word", "char"])
def test_word_counts_give_the_vocabulary_of_whole_lines_to_the_byte(monkeypatch, unit):
    lines = Dataset("practice-dev").load().sources
    lines += ["a▁ <s> b", "zq ▅ zq", "qz " + "é" * 2100, ""] * 9
    train, options = sentencepiece.SentencePieceTrainer.train, {}
    monkeypatch.setattr(
        sentencepiece.SentencePieceTrainer, "train", lambda **k: options.update(k) or train(**k)
    )
    counted, whole = Subwords.learn(lines, 300, unit), io.BytesIO()
    del options["input_format"]
    texts = (line.replace(" ", "") if unit == "char" else line for line in lines)
    train(**options | {"sentence_iterator": texts, "model_writer": whole})
    assert counted.model == whole.getvalue()
