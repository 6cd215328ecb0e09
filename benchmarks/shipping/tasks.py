"""The study's data and fits."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from benchmarks.tasks.datamodules import Planted
from ctl_lightning import Example
from ctl_lightning.core.registry import METHODS
from ctl_lightning.datamodules import DataModule, SourceShift, SuffixShift, TextTable
from ctl_lightning.model.model import Model
from ctl_lightning.runs.fit import fit_in_memory
from ctl_lightning.runs.load import model_of
from ctl_lightning.shifts.quotas import Order, cue_orders, draw_splits
from ctl_lightning.tables import read_examples
from ctl_lightning.training.simulator import Simulator

BACKBONE = "google/bert_uncased_L-2_H-128_A-2"
EPOCHS = 4
SIZES: dict[str, Any] = {"train_per_class": 2000, "test_per_class": 1000, "batch_size": 32}
#: The tasks of two classes whose cue can be erased. They get a ceiling: SFT, trained with the cue tied to no label.
VISIBLE = ("yelp", "amazon", "source", "two cues")
#: Trained on the first, and monitored on the second.
REAL = {
    "Amazon to Yelp": ("amazon.jsonl.gz", "yelp.jsonl.gz"),
    "book reviews to revised ones": ("real/kindle_train.jsonl.gz", "real/kindle_counterfactual.jsonl.gz"),
    "film reviews to revised ones": ("real/imdbsent_train.jsonl.gz", "real/imdbsent_counterfactual.jsonl.gz"),
    "Wikipedia comments to HateCheck": ("real/wikitoxic_train.jsonl.gz", "real/hatecheck_identity.jsonl.gz"),
}


class Biographies(Simulator):
    """Redrawn, so that a job's usual gender agrees with a chosen share of the labels."""

    default_max_length = 64
    groups_are_planted = False

    def __init__(self, folder: Path, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.folder = folder

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        files = (self.folder / "real" / f"bios_{split}.jsonl.gz" for split in ("train", "test"))
        distinct = {e.text: e for file in files for e in read_examples(file, group_column="group").examples}
        pools: dict[Hashable, list[Example]] = {}
        for example in distinct.values():
            pools.setdefault((example.label, example.group), []).append(example)

        def orders(per_class: int, share: float) -> list[Order]:
            found = cue_orders(("nurse", "surgeon"), ("female", "male"), per_class, share)
            return [order._replace(pool=(order.label, order.cue)) for order in found]

        drawn = draw_splits(pools, orders, self.design, seed, str, with_clean=False)
        return {name: [example for example, _ in items] for name, items in drawn.items()}


def planted(folder: Path, **changes: Any) -> dict[str, Callable[[], DataModule]]:
    sizes, sites = SIZES | changes, [str(folder / f"{site}.jsonl.gz") for site in ("amazon", "yelp")]
    news, bios = (sizes | {"train_per_class": 1000, "test_per_class": size} for size in (500, 160))
    return {
        "yelp": lambda: SuffixShift(sites[1], min_triggers=1, **sizes),
        "amazon": lambda: SuffixShift(sites[0], **sizes),
        "source": lambda: SourceShift(sites[0], sites[1], **sizes),
        "source, no markers": lambda: SourceShift(sites[0], sites[1], None, **sizes),
        "two cues": lambda: Planted(str(folder), "amazon", ["closing word", "prefix"], **sizes),
        "four classes": lambda: Planted(str(folder), "ag_news", ["hashtag"], every_class=True, **news),
        "bios": lambda: Biographies(folder, **bios),
    }


def real(folder: Path, name: str) -> DataModule:
    """Its split `test` has no shift, and `new` has."""
    train, new = (str(folder / file) for file in REAL[name])
    rows = {"train": 4000, "val": 800, "test": 2000, "new": 2000}
    return TextTable(
        train, test={"new": new}, label_column="label", test_fraction=0.25, val_fraction=0.15, max_rows=rows
    )


def fitted(method: str, data: DataModule, seed: int) -> Model:
    module = METHODS.find(method)(backbone=BACKBONE, lr=2e-4, max_length=data.default_max_length or 64)
    return model_of(fit_in_memory(module, data, seed, {"max_epochs": EPOCHS, "devices": 1}).checkpoint)
