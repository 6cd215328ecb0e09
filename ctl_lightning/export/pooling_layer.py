"""Mean pooling as one more transformer layer, since transformers' classifiers read only the first position.

With no queries or keys, its attention is the mean over the text. That is scaled until the residual no longer
counts, and the layer's norm then standardises it, as our head does.
"""

from copy import deepcopy
from typing import Any

import torch
from torch import nn

from ctl_lightning.encoders.packed import layers_of

# The residual shrinks by the first and the mean grows by the second, and all values fit in float16.
_SHRINK, _GROW = 2.0**8, 2.0**9


@torch.no_grad()
def with_pooling_layer(encoder: Any) -> Any:
    encoder = deepcopy(encoder)
    blocks = (encoder.transformer if encoder.config.model_type == "distilbert" else encoder.encoder).layer
    blocks.append(deepcopy(blocks[-1]))
    encoder.config.num_hidden_layers += 1
    *_, last, added = layers_of(encoder)
    for weight in last.output_norm.parameters():
        weight.div_(_SHRINK)
    for weight in blocks[-1].parameters():
        weight.zero_()
    identity = torch.eye(encoder.config.hidden_size)
    added.value.weight.copy_(identity * _SHRINK)
    added.merge.weight.copy_(identity * _GROW)
    for norm in (added.attention_norm, added.output_norm):
        nn.init.ones_(norm.weight)
    return encoder
