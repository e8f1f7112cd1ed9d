"""Chinese output against a gold over words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_study import Dataset, Decode, GecStudyError, Outputs, Score
from gec_study.corpora.lines import write_lines
from gec_study.corpora.segmenting import Segmenter
from gec_study.scoring.inputs import score_file
from gec_study.scoring.scores import Counts
from gec_study.steps.evaluate import read_scores
from gec_study.steps.store import Store

BLOCKS = [
    ("这 不 是 我 的 朋 。", (5, 6, "S", "朋友")),
    ("他 不 是 老师 ： 他 学生 。", (6, 6, "M", "是")),
    ("那 不 学校 。", (2, 2, "M", "是")),
]
OUTPUT = ["这不是我的朋友。", "他不是老师：他学生。", "那不是学校。"]


def test_new_text_is_cut_by_the_sources_habits_and_old_text_as_it_was():
    assert Segmenter([]).words("那不是学校。") == "那 不是 学校 。"
    segmenter = Segmenter([source for source, _ in BLOCKS])
    assert segmenter.words("那不是学校。") == "那 不 是 学校 。"
    assert segmenter.words("那不是学校。", "那不 学 校 。") == "那不 是 学 校 。"


@settings(max_examples=40)
@given(*[st.text("不是学校a1。 😀", max_size=10)] * 2)
def test_only_spaces_change(text, source):
    words = Segmenter(["不 是 学校"]).words
    assert words(text, source).replace(" ", "") == text.replace(" ", "")
    assert words(source, source).split() == source.split()


def test_a_file_and_a_step_in_characters_are_scored_over_words(gold, tmp_path):
    words, store = gold(*BLOCKS, language="zh"), Store(tmp_path / "steps")
    write_lines(output := tmp_path / "output.txt", OUTPUT)
    scores = score_file(output, words, tokenize=True)
    assert scores.total == Counts(2, 0, 1) and list(scores.caveats) == ["segmented"]

    data = words.in_characters()
    assert data.load().sources[2] == "那 不 学 校 。" and data.identity() != words.identity()
    write_lines(output, map(" ".join, OUTPUT))
    step = Score(Decode(Outputs({data: output}), data))
    assert read_scores(store.build(step)) == scores
    assert data.sample(2).in_words() == words.sample(2)
    with pytest.raises(GecStudyError, match="not Chinese in words"):
        data.in_characters()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*outside its sentence")
def test_the_documented_distance_from_the_official_score(shared, monkeypatch):
    monkeypatch.setenv("GEC_STUDY_DATA", str(shared / "data"))
    output = shared / "data/outputs/nlpcc2018/yang2019.segmented.txt"
    scores = score_file(output, Dataset("nlpcc2018-test-words"), tokenize=True)
    assert 100 * scores.value == pytest.approx(33.34, abs=0.2)
