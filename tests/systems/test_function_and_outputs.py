import pytest

from gec_study import Dataset, Decode, Function, GecStudyError, Outputs

PRACTICE = Dataset("practice-dev")


def replace(sentences, old, new="goes"):
    return (each.replace(old, new) for each in sentences)


def test_a_function_gets_its_settings(dev, lines):
    system = Function(replace, old="go")
    assert lines(Decode(system, dev))[0] == "He goes home ."
    assert lines(Decode(system.but(new="went"), dev))[0] == "He went home ."
    swapped = Function(replace, new="a", old="b"), Function(replace, old="b", new="a")
    assert Decode(swapped[0], dev).key == Decode(swapped[1], dev).key
    with pytest.raises(GecStudyError, match=r"replace\(\) cannot be called with sentences, olde"):
        Function(replace, olde="go")


def test_a_functions_code_is_in_the_key(dev):
    functions = (lambda sentences: sentences, lambda sentences: sentences[::-1])
    assert len({Decode(Function(each), dev).key for each in functions}) == 2


@pytest.fixture
def published(tmp_path):
    corrected = [sentence.references[0] for sentence in PRACTICE.load().sentences]
    (tmp_path / "T5.txt").write_text("\ufeff" + "\r\n".join(corrected) + "\r\n\r\n")
    return tmp_path / "T5.txt"


def test_outputs_serve_a_set_and_its_samples(published, lines):
    system = Outputs({"practice-dev": published})
    for data in (PRACTICE, PRACTICE.sample(30).sample(9), PRACTICE.hold_out(5)[0]):
        assert lines(Decode(system, data)) == [s.references[0] for s in data.load().sentences]
    assert system.label == "T5"


def test_outputs_are_keyed_by_the_one_file_that_is_read(published, dev):
    before = Decode(Outputs({PRACTICE: published}), PRACTICE)
    more = Decode(Outputs({PRACTICE: published, dev: "absent.txt"}), PRACTICE)
    assert (more.key, more.settings()) == (before.key, before.settings())
    assert more.datasets() == [PRACTICE]
    published.write_text("changed")
    assert before.fresh_key() != before.key


def test_missing_and_wrong_outputs_are_told_before_the_study(published, dev):
    for files, said in [
        ({PRACTICE: published}, "T5 has no output for dev.tsv, only for practice-dev"),
        ({dev: "absent.txt"}, "absent.txt does not exist"),
        ({dev: published}, "lines but dev.tsv has 2 sentences"),
    ]:
        with pytest.raises(GecStudyError, match=said):
            Decode(Outputs(files), dev).check()
