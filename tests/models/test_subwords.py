import pytest
from hypothesis import given
from hypothesis import strategies as st

from gec_study import GecStudyError
from gec_study.models.subwords import END, MASK, Subwords

WORDS = Subwords.learn(["the cat sat on a mat .", "a hat is on the cat < k / >"] * 3, 60)


def test_words_come_back_as_they_were_and_marks_in_text_stay_text():
    (pieces,) = WORDS.encode(["a cat <mask> </s> ."])
    assert WORDS.decode(pieces) == "a cat <mask> </s> ."
    assert MASK not in pieces
    assert pieces.count(END) == 1


def test_characters_are_cut_into_longer_pieces_and_come_back_apart():
    subwords = Subwords.learn(["我 们 喜 欢 猫 。", "我 们 喜 欢 a 狗 。"] * 5, 40, unit="char")
    (pieces,) = subwords.encode(["我 们 喜 欢 狗 。"])
    assert len(pieces) < 7
    assert subwords.decode(pieces) == "我 们 喜 欢 狗 。"


def test_a_vocabulary_too_small_for_the_characters_names_the_size_needed():
    with pytest.raises(GecStudyError, match=r"Give a size of \d+ or more"):
        Subwords.learn(["abcdefghijklmnop"], 10)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a caf\ufffd is on the mat", "a café is on the mat"),
        ("a cat is on a mat", "a café is on a mat"),
        ("a is on the hat", "a café is on the hat"),
        ("a caf\ufffd is on the mat \ufffd", "a café is on the mat"),
    ],
)
def test_a_word_with_an_unknown_character_is_kept_and_other_edits_stand(output, expected):
    output = output.replace("caf\ufffd", WORDS.decode(WORDS.encode(["café"])[0]))
    assert WORDS.keep_unspellable("a café is on the mat", output) == expected


@given(
    st.lists(st.sampled_from(["cat", "a", "naïve", "猫", "🙂", "a▁b", "\ufffd"]), min_size=1),
    st.lists(st.sampled_from(["cat", "a", "mat", "\ufffd", "na\ufffde"])),
)
def test_whatever_the_model_writes_unknown_characters_come_through(source, output):
    result = WORDS.keep_unspellable(" ".join(source), " ".join(output)).split()
    known = ("cat", "a", "mat")
    assert [t for t in result if t not in known] == [t for t in source if t not in known]
