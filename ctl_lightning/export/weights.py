"""The tokenizer, config and weights, in transformers' formats."""

from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import save
from tokenizers import Tokenizer as Backend
from torch import Tensor

from ctl_lightning.core.errors import require
from ctl_lightning.core.files import write_json
from ctl_lightning.export.pooling_layer import with_pooling_layer
from ctl_lightning.model.heads import linear_kind
from ctl_lightning.model.member import Member
from ctl_lightning.model.model import Model

FORMAT = 3
# tanh(x * this) / this is within a millionth of x for a usual state, and both factors fit in float16.
_TANH_IS_LINEAR = 2.0**-12
_LARGEST_HALF = 2.0**15
_ARCHITECTURES = {
    "bert": "Bert",
    "distilbert": "DistilBert",
    "roberta": "Roberta",
    "xlm-roberta": "XLMRoberta",
}


def input_names(member: Member) -> list[str]:
    if member.tokenizer.uses_token_types:
        return ["input_ids", "token_type_ids", "attention_mask"]
    return ["input_ids", "attention_mask"]


def prefix_of(place: int) -> str:
    """The folder of a member's tokenizer, and how the names of its inputs to the graph begin."""
    return f"member{place + 1}/" if place else ""


def readers_of(model: Model) -> list[dict[str, Any]]:
    """For each member, its prefix and its tokenizer's arguments."""
    readers = []
    for place, member in enumerate(model.members):
        stride = member.tokenizer.overlap(member.max_length, model.record.uses_pairs)
        windows = {"stride": stride, "return_overflowing_tokens": True} if member.reads_windows else {}
        readers.append(
            {"prefix": prefix_of(place), "arguments": {"padding": True, "truncation": True, **windows}}
        )
    return readers


def window_stride(model: Model) -> int | None:
    """What transformers calls the overlap of two windows, for the first member."""
    return readers_of(model)[0]["arguments"].get("stride")


def write_tokenizer(member: Member, folder: Path) -> None:
    special_tokens = member.tokenizer.special_tokens
    require(
        special_tokens,
        "The tokenizer has no special token to pad with. Give the backbone's a pad_token, and fit again.",
    )
    # The attention mask hides the padding, so any special token can stand in.
    special_tokens = {"pad_token": next(iter(special_tokens.values()))} | special_tokens
    backend = Backend.from_str(member.tokenizer.definition)
    # transformers ignores these two, but they make `tokenizers` alone give the same ids.
    backend.enable_truncation(member.max_length)
    backend.enable_padding(
        pad_id=backend.token_to_id(special_tokens["pad_token"]), pad_token=special_tokens["pad_token"]
    )
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(backend.to_str(pretty=True), encoding="utf-8")
    settings = {
        # A model's own tokenizer class would rebuild the normalizer, and lose any change to it.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_max_length": member.max_length,
        "model_input_names": input_names(member),
    }
    write_json(folder / "tokenizer_config.json", settings | special_tokens)


def write_weights(model: Model, folder: Path) -> bool:
    """Write config.json and the safetensors file. Returns whether `transformers.pipeline` can load them."""
    first = model.members[0]
    head, encoder = _transformers_head(model), first.encoder.model
    if head is not None and first.encoder.pooling == "mean":
        encoder = with_pooling_layer(encoder)
    config = deepcopy(encoder.config)
    config.id2label = dict(enumerate(model.labels))
    config.label2id = {label: position for position, label in enumerate(model.labels)}
    config.problem_type = model.task.problem_type
    thresholds = model.task.thresholds or None
    if model.task.has_several:
        thresholds = thresholds or [0.5] * len(model.labels)
    config.ctl_lightning = {
        "format": FORMAT,
        "method": model.record.method,
        "pooling": first.encoder.pooling,
        "text_prefix": first.text_prefix,
        "calibration": {"scale": model.task.scale, "shifts": model.task.shifts},
        "thresholds": thresholds,
        "window_stride": window_stride(model),
        "readers": readers_of(model),
    }
    if head is None:
        # Not model.safetensors: transformers would load that under a random head, and give wrong answers.
        weights, name, config.architectures = dict(model.weights), "weights.safetensors", None
    else:
        body = {key: value for key, value in encoder.state_dict().items() if not key.startswith("pooler.")}
        weights = {f"{encoder.base_model_prefix}.{key}": value for key, value in body.items()} | head
        name = "model.safetensors"
        config.architectures = [f"{_ARCHITECTURES[config.model_type]}ForSequenceClassification"]
    config.save_pretrained(folder)
    # `save_file` would hide it from other users, and report a full disk in a way of its own.
    (folder / name).write_bytes(
        save({key: own.detach().clone() for key, own in weights.items()}, {"format": "pt"})
    )
    return head is not None


def _transformers_head(model: Model) -> dict[str, Tensor] | None:
    """Our pooler and linear head as the two layers that each family's classifier has; `None` if it is not that."""
    first = model.members[0]
    family, own = first.encoder.model.config.model_type, first.head
    if len(model.members) > 1 or (model.adaptation and model.adaptation.of_vectors is not None):
        return None
    if type(own) is not linear_kind(first.encoder.pooling) or family not in _ARCHITECTURES:
        return None
    assert isinstance(own, torch.nn.Linear)
    head = SimpleNamespace(weight=model.task.scale * own.weight, bias=model.task.calibrated(own.bias))
    identity, zeros = torch.eye(first.encoder.hidden_size), torch.zeros(first.encoder.hidden_size)
    if family == "distilbert":
        # Its hidden layer ends in a ReLU, which lets everything through once it is shifted above zero.
        norm = first.encoder.model.transformer.layer[-1].output_layer_norm
        shift = norm.weight.abs() * first.encoder.hidden_size**0.5 + norm.bias.abs()
        if first.encoder.pooling == "mean":
            shift = zeros + first.encoder.hidden_size**0.5
        bias = (head.bias.double() - head.weight.double() @ shift.double()).float()
        return _layers("pre_classifier", identity, shift, "classifier", head.weight, bias)
    names = (
        ("bert.pooler.dense", "classifier")
        if family == "bert"
        else ("classifier.dense", "classifier.out_proj")
    )
    if first.encoder.pooling == "pooler":
        pooler = first.encoder.model.pooler.dense
        return _layers(names[0], pooler.weight, pooler.bias, names[1], head.weight, head.bias)
    scale = _TANH_IS_LINEAR
    while head.weight.abs().max() / scale > _LARGEST_HALF:
        scale *= 2
    return _layers(names[0], identity * scale, zeros, names[1], head.weight / scale, head.bias)


def _layers(
    hidden: str, weight: Tensor, bias: Tensor, last: str, last_weight: Tensor, last_bias: Tensor
) -> dict[str, Tensor]:
    return {
        f"{hidden}.weight": weight,
        f"{hidden}.bias": bias,
        f"{last}.weight": last_weight,
        f"{last}.bias": last_bias,
    }
