import bz2
import gzip
import json
import tracemalloc

import pytest

from gec_study.corpora.dataset import Dataset
from gec_study.corpora.lines import read_lines
from gec_study.corpora.seed_text.seed import prepare_seed
from gec_study.errors import GecStudyError, GecStudyWarning

ARTICLE = "Dr. Lee doesn’t drink tea. She met J. Smith in the U.S. last year! “It is hot,” he said."
SENTENCES = [
    '" It is hot , " he said .',
    "Dr. Lee does n't drink tea .",
    "She met J. Smith in the U.S. last year !",
]
CIRRUS = [
    {"index": {"_id": "1"}},
    {"namespace": 0, "title": "Tea", "text": ARTICLE},
    {"index": {"_id": "2"}},
    {"namespace": 1, "title": "Tea", "text": "This is a talk page."},
]
RAW = {
    "plain.txt": ARTICLE,
    "wrapped.txt": ARTICLE.replace(" drink", "\r\ndrink"),
    "tokenised.txt": "\n".join(SENTENCES),
    "wiki_00.bz2": bz2.compress(f'<doc id="1">\nOh, What Tea!\n\n{ARTICLE}\n</doc>\n'.encode()),
    "wiki_01": json.dumps({"id": "1", "title": "Tea", "text": ARTICLE}),
    "cirrus.json.gz": gzip.compress("\n".join(map(json.dumps, CIRRUS)).encode()),
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out" / "seed.txt"


@pytest.mark.parametrize("name", RAW)
def test_every_kind_of_input_gives_the_same_sentences(saved, out, name):
    path = saved(name, RAW[name])
    assert prepare_seed(path, out).dropped == {}
    assert sorted(read_lines(out)) == SENTENCES
    assert sorted(Dataset(path, role="seed").stream_sources()) == SENTENCES


def test_duplicates_go_across_files_and_tokenisations(saved, out):
    for name, content in RAW.items():
        saved(f"data/wikipedia/AA/{name}", content)
    saved("data/wikipedia/.hidden", b"\xff")
    report = prepare_seed(Dataset("wikipedia"), out)
    assert (report.kept, report.dropped) == (3, {"duplicate": 15})


def test_each_dropped_sentence_has_its_reason(saved, out):
    unfit = {
        "url": "See http://example.org for more.",
        "markup": "The [[river]] is long.",
        "not a sentence": "Early life and career",
        "unclosed bracket or quote": "The town (pop is small.",
        "words missing": "The town (; ) is small.",
        "few letters": "In 1990, 1991, 1992, 1993.",
        "too short": "Yes.",
        "too long": "It is a very, very, very, very long one.",
    }
    path = saved("a.txt", "\n".join([*unfit.values(), "Salt &amp; pepper go well."]))
    report = prepare_seed(path, out, max_tokens=10)
    assert (report.dropped, report.read) == (dict.fromkeys(unfit, 1), 9)
    assert read_lines(out) == ["Salt & pepper go well ."]


def test_a_smaller_sample_is_a_prefix_and_the_seed_decides(out):
    def sample(sentences, seed):
        report = prepare_seed(Dataset("practice-seed"), out, sentences=sentences, seed=seed)
        assert report.kept + report.unused == 2000
        return read_lines(out)

    everything, original = sample(None, 1), Dataset("practice-seed").load().sources
    assert everything != original
    assert sorted(everything) == sorted(original)
    assert sample(50, 1) == everything[:50] != sample(50, 2)


def test_a_learner_corpus_gives_its_corrected_side(saved, out):
    prepare_seed(saved("a.tsv", "He go home .\tHe goes home .\n"), out)
    assert read_lines(out) == ["He goes home ."]


def test_chinese_is_cut_into_characters(saved, out):
    path = saved("a.txt", "今天的天气非常好。他说：“走吧！”\n")
    prepare_seed(path, out, unit="char")
    assert set(read_lines(out)) == {"今 天 的 天 气 非 常 好 。", "他 说 ： “ 走 吧 ！ ”"}
    with pytest.raises(GecStudyError, match="unit 'char'"):
        prepare_seed(path, out)


def test_too_few_sentences_warn(out):
    with pytest.warns(GecStudyWarning, match="only 2,000 of the 3,000"):
        prepare_seed("practice-seed", out, sentences=3000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "seed corpus is empty"),
        ("A heading\n", "not a sentence: 1"),
        ("<mediawiki>\n", "Run WikiExtractor"),
        ('{"text": "It is fine."}\n{"text": "It is cu', "line 2: expected one JSON object"),
    ],
)
def test_unusable_input_is_refused_and_leaves_nothing(saved, out, text, message):
    with pytest.raises(GecStudyError, match=message):
        prepare_seed(saved("a.txt", text), out)
    assert list(out.parent.iterdir()) == []


def test_the_input_is_never_overwritten(saved):
    path = saved("a.txt", ARTICLE)
    with pytest.raises(GecStudyError, match="one of the inputs"):
        prepare_seed(path, path)
    assert path.read_bytes() == ARTICLE.encode()


def test_the_text_is_not_held_in_memory(saved, out):
    path = saved("a.txt", "".join(f"Line {n} is {'long' * 250} .\n" for n in range(6000)))
    tracemalloc.start()
    try:
        assert prepare_seed(path, out).kept == 6000
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2
