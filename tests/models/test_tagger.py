import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gpu_check import cases
from gec_study import (
    Dataset,
    Decode,
    GecStudyError,
    JointARNAR,
    LoRA,
    Pretrained,
    Recipe,
    Score,
    Sentences,
    Store,
    Tagger,
    Train,
    Vocabulary,
    Vote,
    correct,
)
from gec_study.decoding.rewriter import Rewriter
from gec_study.models.pretrained.export import export
from gec_study.models.pretrained.hub import ENCODERS
from gec_study.models.tagger.tags import TagSet

CPU = torch.device("cpu")
TRAIN, DEV = (
    Dataset("practice-train").sample(1500),
    Dataset("practice-dev", metric="plain").sample(60),
)
RECIPE = Recipe(
    epochs=3,
    learning_rate=8e-3,
    warmup=10,
    schedule="linear",
    batch_tokens=300,
    dropout=0,
    label_smoothing=0,
    edit_weight=2,
)
MODEL = Train(
    data=TRAIN,
    dev=DEV,
    vocabulary=Vocabulary(TRAIN, 600),
    model=Tagger(layers=2, width=48, feed_forward=64, tags=60),
    recipe=RECIPE,
)
SENTENCES = st.lists(st.sampled_from(["a", "A", "walk", "walks", "walked", "is", ","]), max_size=7)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


def scores(store, model, **settings):
    step = Score(Decode(model, DEV, **settings))
    return step.stored_scores(store.build(step))


def test_each_kind_of_tag_is_learnt_and_an_inflection_serves_other_words():
    source, target = "yesterday he study for to exam", "Yesterday , he studied for the exam ."
    tags = TagSet.learn([(source, target), ("he is is here", "he is here")], 20)
    found = [str(tags.tags[index]) for index in tags.of_pair(source, target)]
    assert found == ["KEEP", "CASE", "KEEP", "SUFFIX -y+ied", "KEEP", "REPLACE the", "APPEND ."]
    assert (
        tags.applied("we carry it", tags.of_pair("we carry it", "we carried it")) == "we carried it"
    )
    assert str(tags.tags[tags.of_pair("a cat", "a dog")[2]]) == "UNKNOWN"


@given(SENTENCES.filter(bool), SENTENCES.filter(bool))
def test_passes_of_the_true_tags_reach_the_target(source, target):
    text, wanted = " ".join(source), " ".join(target)
    for _ in range(3):
        tags = TagSet.learn([(text, wanted)], 100)
        text = tags.applied(text, tags.of_pair(text, wanted))
    assert text == wanted


def test_it_learns_and_its_settings_trade_recall_for_precision(store):
    def edits(**settings):
        total = scores(store, MODEL, **settings).total
        return total.tp + total.fp

    assert scores(store, MODEL, passes=2).value > 0.5
    assert edits(edit_bias=-3) < edits() < edits(edit_bias=3)
    assert edits(min_error_probability=0.98) < edits()


def test_an_output_does_not_depend_on_the_other_sentences_of_its_batch(store):
    rewriter, lines = Rewriter.load([store.build(MODEL) / "checkpoint"], CPU), DEV.load().sources
    assert rewriter.rewrite(lines, 1) == [rewriter.rewrite([line], 1)[0] for line in lines]


def test_it_ensembles_votes_fine_tunes_and_corrects(store):
    tuned = MODEL.fine_tune(TRAIN.sample(200), RECIPE.but(epochs=1, learning_rate=1e-3))
    assert tuned.vocabulary == MODEL.vocabulary
    assert scores(store, (MODEL, tuned)).value > 0.5
    assert scores(store, Vote([MODEL, tuned], at_least=2, annotator="plain")).value > 0.5
    found, sources = scores(store, MODEL).hypotheses, DEV.load().sources
    corrected = correct(store.path(MODEL), list(sources), tokenized=True)
    assert [each.text for each in corrected] == list(found)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: MODEL.but(objective=JointARNAR(0.2, 0.5)), "an autoregressive model"),
        (lambda: MODEL.but(reverse=True), "one with beam search"),
        (lambda: MODEL.but(model=Tagger("any"), lora=LoRA(2)), "a Pretrained model for LoRA"),
        (lambda: Decode(MODEL, DEV, threshold=0.5), "has no probabilities"),
        (lambda: Tagger("any", layers=2), "a pretrained encoder has its own"),
    ],
)
def test_what_a_tagger_cannot_do_is_refused(wrong, message):
    with pytest.raises(GecStudyError, match=message):
        wrong()


@pytest.mark.parametrize("kind", ENCODERS)
def test_a_pretrained_encoder_starts_from_its_weights_and_exports(
    kind, store, tmp_path, monkeypatch
):
    import transformers

    sizes = cases.CONFIGS["roberta"] | {"hidden_dim": 64, "embedding_size": 32}
    monkeypatch.setitem(cases.CONFIGS, kind, sizes)
    folder = cases.random_model(kind, tmp_path)
    recipe = RECIPE.but(epochs=1, learning_rate=1e-7)
    model = Train(data=TRAIN.sample(20), dev=DEV.sample(4), model=Tagger(folder), recipe=recipe)
    model.check()
    export(checkpoint := store.build(model) / "checkpoint", tmp_path / "out")
    theirs = transformers.AutoModelForTokenClassification.from_pretrained(tmp_path / "out")
    first = transformers.AutoModel.from_pretrained(folder).get_input_embeddings().weight
    torch.testing.assert_close(theirs.get_input_embeddings().weight, first)
    assert theirs.config.id2label[0] == "KEEP"

    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    ids = tokenizer(" He go home .", add_special_tokens=False).input_ids
    expected = theirs(torch.tensor([[tokenizer.cls_token_id, *ids, tokenizer.sep_token_id]])).logits
    for each in (checkpoint, tmp_path / "out"):
        ours = Rewriter.load([each], CPU)
        batch = Sentences.of(
            ours.subwords.encode(["He go home .", "It pads the first one of them ."]), CPU
        )
        torch.testing.assert_close(ours.model.tag_logits(batch)[: len(ids) + 2], expected[0])
    with pytest.raises(GecStudyError, match="has no decoder"):
        model.but(model=Pretrained(folder)).check()
