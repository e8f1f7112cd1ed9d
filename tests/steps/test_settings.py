import dataclasses
import inspect
from dataclasses import dataclass

import pytest

import gec_study
from gec_study import CrossEntropy, GecStudyError, NoiseFor, Objective, Recipe
from gec_study.settings import Settings

EXPORTED = [getattr(gec_study, name) for name in gec_study.__all__]
KINDS = [kind for kind in EXPORTED if isinstance(kind, type) and issubclass(kind, Settings)]


def test_settings_given_by_position_are_named_in_the_message(minute):
    model = minute.corrector(1).but(reverse=True)
    with pytest.raises(
        GecStudyError, match=r"NoiseFor\(model=\.\.\., clean=\.\.\., edits=\.\.\.\)"
    ):
        NoiseFor(model, minute.clean, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_no_wrong_call_is_a_bare_type_error(kind):
    parameters = inspect.signature(kind).parameters.values()
    calls = [range(40)] * all(each.kind is not each.VAR_POSITIONAL for each in parameters)
    calls += [()] * any(each.default is each.empty for each in parameters)
    for values in calls:
        with pytest.raises(GecStudyError, match=kind.__name__):
            kind(*values)


def test_the_usual_mistakes_in_a_subclass_are_named():
    class Unfinished(Objective):
        def terms(self, network, batch, smoothing): ...

    class Undecorated(CrossEntropy):
        alpha: float = 1.0

    with pytest.raises(GecStudyError, match="Unfinished does not define weights"):
        Unfinished()
    with pytest.raises(GecStudyError, match="@dataclass"):
        Undecorated(alpha=2)
    with pytest.raises(GecStudyError, match="Did you mean 'epochs'"):
        dataclasses.replace(Recipe(epochs=1, learning_rate=0.1), epoch=2)


def test_a_type_error_in_a_users_own_code_keeps_its_traceback():
    @dataclass(frozen=True)
    class Faulty(CrossEntropy):
        def __post_init__(self):
            len(1)

    with pytest.raises(TypeError, match="has no len"):
        Faulty()
