"""Text through a pretrained tokeniser and back. The example sentences are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gec_study.corpora.tokens import written_words
from gec_study.models.pretrained.conversion import convert
from gec_study.models.subwords import END, MASK, PAD, START

ODD = ["{", "}", "<", "^", "~", "\\", "…", "½", "😀", "Привет", "你好", "</s>", "<pad>", "<mask>"]
ODD += ["<extra_id_0>", "a<b", "ﬁne", "\ufffd", "\u200b", "x^2", "-", '"', "'s", "n't", ",", "("]


def after_writing(pieces, source, text):
    return pieces.rewritten(source, pieces.ids_of(text))


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ('I do n\'t know , " she said " .', 'I don\'t know, "she said".'),
        ("A well - known ( and / or old ) shop", "A well-known (and/or old) shop"),
        ("The boys ' $ 5 is 10 % ...", "The boys' $5 is 10%..."),
    ],
)
def test_a_model_reads_ordinary_text(tokens, text):
    assert " ".join(map("".join, written_words(tokens.split()))) == text


@pytest.mark.parametrize(
    ("source", "written", "expected"),
    [
        ("He do n't likes it .", "He doesn't like it.", "He does n't like it ."),
        ("However he came .", "However, he came.", "However , he came ."),
        ("A well known shop .", "A well-known shop.", "A well - known shop ."),
        ("Two e-mail came .", "Two e-mail come!", "Two e-mail come !"),
        ("He go { x } home .", "He goes {x} home.", "He goes { x } home ."),
        ("Say Привет to he now …", "Say Привет to him now …", "Say Привет to him now …"),
        ("It cost 5 ^ 2 .", "It costs 5 ^ 2 {.", "It costs 5 ^ 2 ."),
    ],
)
def test_edits_come_back_as_tokens_and_lost_characters_stay(pieces_of, source, written, expected):
    assert after_writing(pieces_of["t5"], source, written) == expected


@pytest.mark.parametrize("kind", ["t5", "bart"])
@given(st.lists(st.sampled_from([*ODD, "the", "cat"]), min_size=1, max_size=8))
def test_a_copy_is_no_edit_and_an_edit_elsewhere_loses_nothing(pieces_of, kind, tokens):
    pieces, rest = pieces_of[kind], " ".join(tokens)
    ids = pieces.encode([f"He go there {rest}"])[0]
    assert not {PAD, START, END, MASK} & set(ids[:-1])
    assert pieces.rewritten(f"He go there {rest}", ids[:-1]) == f"He go there {rest}"
    corrected = pieces.encode([f"He goes there {rest}"])[0][:-1]
    assert pieces.rewritten(f"He go there {rest}", corrected) == f"He goes there {rest}"


def test_text_in_characters_is_joined_for_the_model_and_cut_again(tiny, tmp_path):
    pieces = convert(tiny["bart"], tmp_path, "char")[0]
    assert pieces.encode(["他 们 好"])[0][:-1] == pieces.ids_of("他们好")
    assert after_writing(pieces, "他 门 好", "他们好") == "他 们 好"
