"""An encoder's mean or first states from a graph in ONNX Runtime, in float32 or in int8.

In int8 each token has its own scale, and only texts of one length run together. So nothing is padded, and a
text's vector is the same in any batch.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from ctl_lightning.encoders import packed
from ctl_lightning.encoders.encoder import Encoder
from ctl_lightning.encoders.graph import graph_of
from ctl_lightning.encoders.tokens import Inputs

# Enough to keep a core's matrix unit busy, and few enough for its cache.
_TOKENS_A_CALL = 384

onnxruntime.disable_telemetry_events()  # it may have been imported before our setting was made


def obstacle(encoder: Encoder) -> str | None:
    """Why the encoder cannot be run this way."""
    if not (encoder.packs and packed.is_usual(encoder.model.config)):
        return "int8 takes only BERT, MiniLM, DistilBERT, RoBERTa, XLM-RoBERTa and DeBERTa-v3"
    return None if next(encoder.parameters()).is_cpu else "int8 is for the CPU"


def tables_of(model: Any) -> list[Tensor]:
    """The embeddings of words, positions and any types."""
    names = ("word_embeddings", "position_embeddings", "token_type_embeddings")
    tables = (getattr(model.embeddings, name, None) for name in names)
    return [table.weight.detach() for table in tables if table is not None]


def rows_of(model: Any, tables: Sequence[Any], ids: Any, types: Any) -> list[Any]:
    """What each token takes from each table, as tensors or as arrays. Their sum is the graph's input."""
    places = ids, packed.positions_of(model, ids), types
    return [table[own] for table, own in zip(tables, places, strict=False)]


class Runtime:
    """Stands in for an encoder's layers."""

    def __init__(self, encoder: Encoder, is_int8: bool = True) -> None:
        self._model = encoder.model
        self._graph = graph_of(encoder.model, encoder.pooling == "mean", is_int8).SerializeToString()
        # In numpy: the tables are not copied into the graph, and torch's threads stay asleep.
        self._tables = [table.numpy() for table in tables_of(encoder.model)]
        self._sessions: dict[int, Any] = {}

    def __call__(self, inputs: Inputs) -> Tensor:
        ids, lengths = inputs["input_ids"].numpy(), inputs["attention_mask"].numpy().sum(1)
        types = np.asarray(inputs.get("token_type_ids", np.zeros_like(ids)))
        calls = []
        for length in np.unique(lengths)[::-1]:
            own = np.flatnonzero(lengths == length)
            calls += np.array_split(own, min(len(own), 1 + len(own) * length // _TOKENS_A_CALL))
        vectors = np.empty((len(ids), self._model.config.hidden_size), np.float32)

        def run(rows: np.ndarray, threads: int = 1) -> None:
            part = rows, slice(lengths[rows[0]])
            summed = sum(rows_of(self._model, self._tables, ids[part], types[part]))
            vectors[rows] = self._session(threads).run(None, {"summed": summed})[0]

        # A core to each call beats all cores on one, unless there are too few calls to go round.
        cores = torch.get_num_threads()
        if 1 < cores <= len(calls):
            self._session(1)
            with ThreadPoolExecutor(cores) as pool:
                list(pool.map(run, calls))
        else:
            for rows in calls:
                run(rows, cores)
        return torch.from_numpy(vectors)

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = threads, 3
            options.add_session_config_entry("session.force_spinning_stop", "1")
            self._sessions[threads] = onnxruntime.InferenceSession(
                self._graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
            )
        return self._sessions[threads]
