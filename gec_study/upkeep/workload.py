"""A step's time and disk from its arithmetic alone, for a home that has built nothing like it."""

import json
from dataclasses import dataclass

from gec_study.errors import GecStudyError
from gec_study.models.architectures import CNN, LSTM, Transformer
from gec_study.models.pretrained import hub
from gec_study.models.pretrained.architecture import Pretrained
from gec_study.steps.analyse import Confidence
from gec_study.steps.back_translate import BackTranslate, NoiseFor, Shard
from gec_study.steps.decode import Decode
from gec_study.steps.evaluate import Score
from gec_study.steps.prepare import Vocabulary
from gec_study.steps.pretrained import PretrainedFiles
from gec_study.steps.step import Step
from gec_study.steps.train import PLAIN, Train
from gec_study.study.sizes import Size, seed_size, size_of
from gec_study.study.stages import planned_stage


@dataclass(frozen=True)
class Device:
    """`flops` is the rate of matrix products. A pass through one layer takes `layer_seconds`."""

    name: str
    flops: float
    layer_seconds: float
    pieces_in_a_search_batch: int


# docs/home.md says where these come from, and how far off they have been.
DEVICES = {
    "cpu": Device("one CPU core", 55e9, 2e-4, 12_000),
    "cuda": Device("one 24 GB GPU", 40e12, 7e-4, 64_000),
}
JOINT_COST, SEARCH_COST, RECURRENT_STEPS = 1.45, 1.6, 7
SCORED_A_SECOND = {"errant": 300, "m2": 1500}
BYTES_A_WEIGHT, BYTES_A_PSEUDO_PIECE, BYTES_A_SCORED_SENTENCE = 4, 28, 1500
BISECTIONS = 7


@dataclass(frozen=True)
class Shape:
    """`weights` multiply a token; `embeddings` are only looked up."""

    weights: float
    layers: float
    embeddings: float = 0


def seconds_for(step: Step, device: Device) -> float | None:
    """None for a step whose work cannot be told, such as a user's own."""
    if isinstance(step, Train):
        return _training_seconds(step, device)
    if isinstance(step, Shard | NoiseFor):
        whole = seed_size(step.clean, step.model.vocabulary)
        if isinstance(step, Shard):
            count = min(step.shard_size, whole.sentences - step.index * step.shard_size)
        else:
            count = step.sample * BISECTIONS
        size = Size(count, whole.pieces * count / whole.sentences)
        return _search_seconds(step.model, size, step.beam, device)
    if isinstance(step, Decode) and step.members and step.threshold:
        return 0.0  # it filters a stored output
    if isinstance(step, Decode) and step.members:
        first = step.members[0]
        one = _search_seconds(first, size_of(step.data, first.vocabulary), step.beam, device)
        return one and one * len(step.members)
    if isinstance(step, Confidence):
        return 0.0
    if isinstance(step, Score):
        scored = size_of(step.output.data, None)
        return scored.sentences / SCORED_A_SECOND.get(str(step.metric), 5000) if scored else None
    # The package's other steps take seconds beside these.
    own = type(step).__module__.startswith("gec_study.") and not step.uses_gpu
    runs_a_system = isinstance(step, Decode) and step.system and not step.system.members()
    return 0.0 if own and not runs_a_system else None


def bytes_for(step: Step) -> float:
    """Checkpoints and scores count twice, because MLflow holds a copy."""
    if isinstance(step, Train) and (shape := _shape(step)):
        return 2 * BYTES_A_WEIGHT * (shape.weights + shape.embeddings)
    if isinstance(step, PretrainedFiles) and (shape := _pretrained_shape(step.name, step.revision)):
        return BYTES_A_WEIGHT * (shape.weights + shape.embeddings)
    if isinstance(step, BackTranslate):
        return BYTES_A_PSEUDO_PIECE * seed_size(step.clean, step.vocabulary).pieces
    if isinstance(step, Score) and (size := size_of(step.output.data, None)):
        return BYTES_A_SCORED_SENTENCE * size.sentences
    return 0.0


def _training_seconds(model: Train, device: Device) -> float | None:
    shape, stage = _shape(model), planned_stage(model)
    if shape is None or stage is None:
        return None
    # A backward pass costs two forward ones.
    arithmetic = 6 * shape.weights * stage.tokens / device.flops
    passes = 3 * stage.updates * model.recipe.accumulate
    layers = shape.layers * (RECURRENT_STEPS if isinstance(model.model, LSTM) else 1)
    seconds = arithmetic + passes * layers * device.layer_seconds
    return seconds * (1 if model.objective == PLAIN else JOINT_COST)


def _search_seconds(model: Train, size: Size | None, beam: int, device: Device) -> float | None:
    if (shape := _shape(model)) is None or size is None:
        return None
    arithmetic = SEARCH_COST * 2 * shape.weights * size.pieces * beam / device.flops
    batches = 1 + size.pieces * beam / device.pieces_in_a_search_batch
    steps = batches * size.pieces / size.sentences
    return arithmetic + steps * shape.layers * device.layer_seconds


def _shape(model: Train) -> Shape | None:
    network = model.model
    if isinstance(network, Pretrained):
        return _pretrained_shape(network.name, network.revision)
    if not isinstance(network, Transformer | CNN | LSTM):
        return None
    assert isinstance(model.vocabulary, Vocabulary)
    square, output = network.width**2, network.width * model.vocabulary.size
    if isinstance(network, Transformer):
        pair = 12 * square + 4 * network.width * network.feed_forward
        return Shape(network.layers * pair + output, 2 * network.layers)
    if isinstance(network, CNN):
        pair = (4 * network.kernel + 2) * square
        return Shape(network.layers * pair + 4 * square + output, 2 * network.layers)
    return Shape(23 * square + output, 2)


def _pretrained_shape(name: str, revision: str | None) -> Shape | None:
    """A layer has about twelve squares of its width, in every family."""
    try:
        config = json.loads((hub.locate(name, revision) / "config.json").read_bytes())
    except GecStudyError:
        return None

    def first(*names: str) -> int:
        return next((config[name] for name in names if config.get(name)), 0)

    width = first("d_model", "hidden_size", "n_embd")
    layers = first("num_layers", "encoder_layers", "num_hidden_layers", "n_layer")
    layers += first("num_decoder_layers", "decoder_layers")
    table = width * first("vocab_size")
    return Shape(12 * layers * width**2 + table, layers, table) if width and layers else None
