import pytest

from gec_study import (
    BestOf,
    Dataset,
    Decode,
    LearntCombination,
    Outputs,
    Score,
    SyntheticErrors,
    Tagger,
)
from gec_study.steps.analyse import Confidence, PseudoEdits
from gec_study.steps.evaluate import Submission
from gec_study.steps.step import upstream_first


@pytest.fixture(scope="session")
def one_of_each_kind(minute, tmp_path_factory):
    """By the name of its class. The steps for pretrained models are in tests/pretrained."""
    recipe = minute.recipe.but(epochs=4, dropout=0)
    model = minute.corrector(1).but(recipe=recipe)
    pseudo = minute.but(
        back_translators={"own": minute.back_translators["Transformer"].but(noise=None)}
    ).pseudo("own", 1)
    recoded = model.but(data=pseudo, vocabulary=minute.vocabulary.but(size=200)).dependencies()[1]
    output = Decode(model, minute.dev, beam=2)
    members = {"beam": output, "greedy": output.but(beam=1)}
    combined = Decode(LearntCombination(members, dev=minute.dev, annotator="plain"), minute.dev)
    lines = tmp_path_factory.mktemp("sources") / "sources.txt"
    lines.write_text("".join(f"Sentence {number} .\n" for number in range(4477)))
    submission = Submission(Decode(Outputs({Dataset(lines): lines}), Dataset(lines)))
    ends = [Score(output), submission, Confidence(model, minute.dev), recoded]
    cautious = output.but(threshold=0.5)
    tagger = model.but(model=Tagger(tags=20)).vocabulary
    ends += [tagger, SyntheticErrors(minute.clean, fit_to=minute.train)]
    ends += [output.but(edit_bias=BestOf([0, -5]))]
    found = {}
    for step in upstream_first([*ends, PseudoEdits(pseudo, "plain"), combined, cautious]):
        found.setdefault(type(step).__name__, step)
    return found
