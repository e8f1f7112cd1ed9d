"""Our Transformer's shape and weights in transformers and in CTranslate2."""

from pathlib import Path
from typing import Any

import torch
import transformers

from gec_study.models.positions import sinusoids
from gec_study.models.subwords import END, MASK, PAD, START, UNKNOWN
from gec_study.models.transformer.network import EncoderDecoder

PLACES = 512
ATTENTIONS = {"attention": "self_attn", "source_attention": "encoder_attn"}
MARKS = {PAD: "<blank>", UNKNOWN: "<unk>", START: "<s>", END: "</s>", MASK: "<mask>"}


def in_transformers(network: EncoderDecoder) -> Any:
    """Marian is the post-norm Transformer with sinusoids, and Pegasus the pre-norm one."""
    design = network.design
    settings: dict[str, Any] = {
        "vocab_size": network.embedding.num_embeddings,
        "d_model": design.width,
        "max_position_embeddings": PLACES,
        "activation_function": "relu",
        "dropout": network.rate,
        "scale_embedding": True,
        "pad_token_id": PAD,
        "eos_token_id": END,
        "forced_eos_token_id": None,
        "decoder_start_token_id": START,
    }
    for side in ("encoder", "decoder"):
        settings[f"{side}_layers"] = design.encoder_layers
        settings[f"{side}_attention_heads"] = design.heads
        settings[f"{side}_ffn_dim"] = design.feed_forward
    kind = transformers.PegasusConfig if design.norm_first else transformers.MarianConfig
    peer: Any = transformers.AutoModelForSeq2SeqLM.from_config(kind(**settings))
    peer.model.shared.load_state_dict(network.embedding.state_dict())
    for side in ("encoder", "decoder"):
        stack = getattr(peer.model, side)
        if design.norm_first:
            stack.layer_norm.load_state_dict(getattr(network, f"{side}_norm").state_dict())
        for ours, theirs in zip(getattr(network, side), stack.layers, strict=True):
            _copy_layer(ours, theirs)
    return peer.to(network.embedding.weight.device).train(network.training)


def _copy_layer(ours: Any, theirs: Any) -> None:
    pairs = [(ours.expand, theirs.fc1), (ours.contract, theirs.fc2)]
    pairs.append((ours.around_feed_forward.norm, theirs.final_layer_norm))
    for name, their_name in ATTENTIONS.items():
        if hasattr(ours, name):
            own, other = getattr(ours, name), getattr(theirs, their_name)
            norm = getattr(ours, f"around_{name}").norm
            pairs += [(own.query, other.q_proj), (own.output, other.out_proj)]
            pairs.append((norm, getattr(theirs, f"{their_name}_layer_norm")))
            for half, target in enumerate((other.k_proj, other.v_proj)):
                joined = own.key_value.state_dict()
                target.load_state_dict({key: t.chunk(2)[half] for key, t in joined.items()})
    for source, target in pairs:
        target.load_state_dict(source.state_dict())


def spell(ids: list[int]) -> list[str]:
    return [MARKS.get(index, str(index)) for index in ids]


@torch.no_grad()
def write_for_ctranslate2(network: EncoderDecoder, folder: Path) -> None:
    from ctranslate2.specs import TransformerSpec

    design, table = network.design, network.embedding.weight.detach().cpu().numpy()
    spec = TransformerSpec.from_config(
        design.encoder_layers, design.heads, pre_norm=design.norm_first
    )

    def copy(target: Any, *sources: Any) -> None:
        names = ("gamma", "beta") if hasattr(target, "gamma") else ("weight", "bias")
        for name, ours in zip(names, ("weight", "bias"), strict=True):
            setattr(target, name, torch.cat([getattr(s, ours) for s in sources]).cpu().numpy())

    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = table
    spec.decoder.projection.weight = table
    for side in ("encoder", "decoder"):
        stack = getattr(spec, side)
        stack.position_encodings.encodings = sinusoids(PLACES, design.width).numpy()
        if design.norm_first:
            copy(stack.layer_norm, getattr(network, f"{side}_norm"))
        for ours, theirs in zip(getattr(network, side), stack.layer, strict=True):
            copy(theirs.self_attention.layer_norm, ours.around_attention.norm)
            copy(theirs.self_attention.linear[0], ours.attention.query, ours.attention.key_value)
            copy(theirs.self_attention.linear[1], ours.attention.output)
            copy(theirs.ffn.layer_norm, ours.around_feed_forward.norm)
            copy(theirs.ffn.linear_0, ours.expand)
            copy(theirs.ffn.linear_1, ours.contract)
            if side == "decoder":
                copy(theirs.attention.layer_norm, ours.around_source_attention.norm)
                parts = ours.source_attention.children()
                for target, source in zip(theirs.attention.linear, parts, strict=True):
                    copy(target, source)
    spec.register_source_vocabulary(spell(list(range(len(table)))))
    spec.register_target_vocabulary(spell(list(range(len(table)))))
    spec.config.layer_norm_epsilon = design.epsilon
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
