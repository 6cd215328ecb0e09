"""The study's data, and its fits."""

import gzip
import json
import random
from pathlib import Path
from typing import Any

import torch
from sklearn.metrics import f1_score
from torch.nn import functional

from ctl_lightning import Example
from ctl_lightning.datamodules import DataModule
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.estimates.words import Texts
from ctl_lightning.methods import Auto
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model, Outputs
from ctl_lightning.model.vectors import vectors_of
from ctl_lightning.runs.fit import fit_in_memory
from ctl_lightning.runs.load import model_of
from ctl_lightning.tables import read_examples
from ctl_lightning.training.datamodule import InMemory

SEED = 1


def part(
    folder: Path, corpus: str, domain: str, text_column: str = "text", label_column: str = "label"
) -> list[Example]:
    with gzip.open(folder / "shifts" / f"{corpus}.jsonl.gz") as lines:
        return [
            Example(row[text_column], row[label_column])
            for row in map(json.loads, lines)
            if row["domain"] == domain
        ]


def trained(data: DataModule | list[Example], **arguments: Any) -> Model:
    data = InMemory(data, 0.1) if isinstance(data, list) else data
    options = {"max_epochs": 1, "devices": 1, "enable_progress_bar": False}
    return model_of(fit_in_memory(Auto(**arguments), data, SEED, options).checkpoint)


class Cached(Engine):
    """For Auto's models. With CTL_VECTOR_CACHE set, it reads each text once."""

    def read(self, texts: Texts) -> Outputs:
        parts = []
        for member in self.model.members:
            vectors = vectors_of(member, texts)
            parts += [functional.linear(vectors, *member.head.state_dict().values()), vectors]
        return self.model.outputs_of(texts, torch.cat(parts, dim=1))


def answers(model: Model, examples: list[Example]) -> list[str]:
    return model.task.answers(model.probabilities(Cached(model).read(texts_of(examples))))


def f1(model: Model, examples: list[Example]) -> float:
    return round(float(f1_score([e.label for e in examples], answers(model, examples), average="macro")), 4)


class HatEval(DataModule):
    """Under HateCheck's names for the labels, and tested on that too."""

    def __init__(self, folder: str, batch_size: int = 32) -> None:
        super().__init__(batch_size)
        self.folder = Path(folder)

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        rows = [
            e._replace(label=e.label.replace("hate", "toxic")) for e in part(self.folder, "hateval", "train")
        ]
        random.Random(seed).shuffle(rows)
        hatecheck = read_examples(self.folder / "real" / "hatecheck_identity.jsonl.gz", group_column="group")
        return {
            "train": rows[:2000],
            "val": rows[2000:2300],
            "test": rows[2300:2900],
            "hatecheck": hatecheck.examples,
        }
