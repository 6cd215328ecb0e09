"""An encoder's mean or first states from an int8 graph in ONNX Runtime.

Each token has its own scale, and only texts of one length run together. So nothing is padded, and a text's vector
is the same in any batch.
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from ctl_lightning.training import packed
from ctl_lightning.training.encoder import Encoder
from ctl_lightning.training.int8_graph import graph_of

# Enough to keep a core's matrix unit busy, and few enough for its cache.
_TOKENS_A_CALL = 384


def obstacle(encoder: Encoder) -> str | None:
    """Why the encoder cannot be run this way."""
    if not (encoder.packs and packed.is_usual(encoder.model.config)):
        return "the fast one takes only BERT, MiniLM, DistilBERT, RoBERTa and XLM-RoBERTa"
    return None if next(encoder.parameters()).is_cpu else "the fast one is for the CPU"


class Int8Encoder:
    def __init__(self, encoder: Encoder) -> None:
        self._model = encoder.model
        self._graph = graph_of(encoder.model, is_mean=encoder.pooling == "mean")
        self._sessions: dict[int, Any] = {}

    def __call__(self, inputs: Mapping[str, Tensor], lengths: list[int]) -> Tensor:
        ids, types = inputs["input_ids"].numpy(), inputs.get("token_type_ids")
        calls = [
            rows
            for length in sorted({*lengths}, reverse=True)
            for own in [np.flatnonzero(np.equal(lengths, length))]
            for rows in np.array_split(own, min(len(own), 1 + len(own) * length // _TOKENS_A_CALL))
        ]
        # A core to each call beats all cores on one, unless there are too few calls to go round.
        threads = torch.get_num_threads()
        is_shared_out = 1 < threads <= len(calls)
        session = self._session(1 if is_shared_out else threads)
        vectors = np.empty((len(ids), self._model.config.hidden_size), np.float32)

        def run(rows: np.ndarray) -> None:
            part = rows, slice(lengths[rows[0]])
            summed = self._summed_embeddings(ids[part], 0 if types is None else types.numpy()[part])
            vectors[rows] = session.run(None, {"summed": summed})[0]

        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if is_shared_out else map)(run, calls))
        return torch.from_numpy(vectors)

    def _summed_embeddings(self, ids: np.ndarray, types: np.ndarray | int) -> np.ndarray:
        """In numpy: the tables are not copied into the graph, and torch's threads stay asleep."""
        layer = self._model.embeddings
        positions: Any = slice(ids.shape[1])
        if self._model.config.model_type in packed.ROBERTAS:
            real = ids != layer.padding_idx
            positions = real.cumsum(1) * real + layer.padding_idx
        summed = _table(layer.word_embeddings)[ids] + _table(layer.position_embeddings)[positions]
        if by_type := getattr(layer, "token_type_embeddings", None):
            summed += _table(by_type)[types]
        return summed

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = threads, 3
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[threads] = onnxruntime.InferenceSession(
                self._graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
            )
        return self._sessions[threads]


def _table(embedding: Any) -> np.ndarray:
    return embedding.weight.detach().numpy()
