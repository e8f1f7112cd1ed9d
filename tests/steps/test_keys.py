"""Whatever decides a result is in its key, and the same key means the same result."""

import copy
import dataclasses
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_study import Dataset, Store, Vocabulary
from gec_study.steps.back_translate import Shard
from gec_study.steps.prepare import Encode, Recode
from gec_study.steps.step import Step, upstream_first


@dataclass(frozen=True)
class Holder(Step):
    held: object
    label = "hold"

    def build(self, work):
        return {}


class Box:
    def __init__(self, content):
        self._content = content


def keyed_fields(value):
    for field in dataclasses.fields(value):
        if field.metadata.get("in_key", True) and field.metadata.get("described", True):
            yield field.name


def changed(value, draw):
    """Another value of the same kind. It is made without validation, so any field can change."""
    if value is None or isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + draw(st.integers(1, 9) if isinstance(value, int) else st.floats(1e-6, 1))
    if isinstance(value, str):
        return value + draw(st.text(min_size=1, max_size=2))
    if isinstance(value, Dataset):
        return value.sample(draw(st.integers(1, 3)))
    if isinstance(value, tuple | list) and value:
        place = draw(st.integers(0, len(value) - 1))
        return (*value[:place], changed(value[place], draw), *value[place + 1 :])
    if dataclasses.is_dataclass(value) and (names := list(keyed_fields(value))):
        return with_changed(value, draw(st.sampled_from(names)), draw)
    return (value, 1)


def with_changed(value, name, draw):
    other = copy.copy(value)
    names = {field.name for field in dataclasses.fields(value)}
    for cached in vars(other).keys() - names:
        del vars(other)[cached]
    object.__setattr__(other, name, changed(getattr(value, name), draw))
    return other


@settings(max_examples=8)
@given(data=st.data())
def test_a_change_to_any_field_of_any_step_changes_its_key(one_of_each_kind, data):
    for step in one_of_each_kind.values():
        for name in keyed_fields(step):
            other = with_changed(step, name, data.draw)
            # Its settings may be out of range, so what follows from them is kept as it was.
            with pytest.MonkeyPatch.context() as patch:
                for each in upstream_first([step]):
                    patch.setattr(type(each), "outside_facts", lambda self: {})
                    patch.setattr(type(each), "dependencies", Step.dependencies)
                same = with_changed(step, name, data.draw)
                object.__setattr__(same, name, getattr(step, name))
                assert other.key != same.key, f"{type(step).__name__}.{name}"


@pytest.mark.parametrize("kind", [Encode, Recode, Shard])
def test_the_version_of_a_step_that_is_in_no_field_enters_the_key(minute, monkeypatch, kind):
    def key():
        other_pieces = minute.vocabulary.but(size=200)
        return minute.corrector(1).but(data=minute.pseudo("CNN", 1), vocabulary=other_pieces).key

    before = key()
    monkeypatch.setattr(kind, "version", 2)
    assert key() != before


@pytest.mark.parametrize(
    "nest", [lambda v: ([v],), lambda v: {"a": {"b": v}}, lambda v: {v: 1}, lambda v: Box([Box(v)])]
)
def test_steps_and_data_are_found_at_any_depth(minute, tmp_path, nest):
    step = Holder(nest(minute.vocabulary))
    assert step.key != Holder(nest(Vocabulary(minute.train, 301))).key
    Store(tmp_path).build(step)
    assert Store(tmp_path).has(minute.vocabulary)
    assert Holder(nest(minute.dev)).datasets() == [minute.dev]


def test_a_path_is_keyed_by_its_content(tmp_path):
    def key(folder, text):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "words.txt").write_text(text)
        return Holder(Path(tmp_path, folder)).key, Holder(tmp_path / folder / "words.txt").key

    first, moved, edited = key("a", "cat"), key("b", "cat"), key("a", "dog")
    assert first == moved
    assert not set(first) & set(edited)


def test_the_order_of_a_dict_is_in_the_key():
    assert Holder({"a": 1, "b": 2}).key != Holder({"b": 2, "a": 1}).key
