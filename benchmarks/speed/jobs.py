"""The timed jobs, ours and the peers'. Each clock starts with the model loaded and the texts still raw."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch
import transformers
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
    pipeline,
)
from transformers.trainer_pt_utils import get_length_grouped_indices

from benchmarks.cell import PAPERS_WAY
from ctl_lightning import Example
from ctl_lightning.core.registry import METHODS
from ctl_lightning.datamodules import DataModule
from ctl_lightning.methods import Method
from ctl_lightning.runs.evaluate import evaluate
from ctl_lightning.runs.fit import fit_in_memory
from ctl_lightning.runs.load import device_named

MAX_LENGTH = 256
Splits = dict[str, list[Example]]


@dataclass(frozen=True)
class Work:
    """What both sides are given. Training jobs train on `train`, and are then scored on `val`, untimed."""

    backbone: str
    batch_size: int
    lr: float
    splits: Splits
    for_the_head: list[Example]
    epochs: int
    gpu: bool


class Measured(NamedTuple):
    seconds: float
    f1: float


def our_training(work: Work, method: str = "SFT", **arguments: Any) -> Measured:
    # Neither side validates, so ours must not spend its time on encoding the texts for that.
    model, data = attached(replace(work, splits=work.splits | {"val": []}), method, **arguments)
    start = _now()
    options = _trainer_options(work) | {"max_epochs": work.epochs, "limit_val_batches": 0}
    trained = fit_in_memory(model, data, 1, options).method()
    seconds = _now() - start
    val = work.splits["val"]
    return Measured(seconds, _f1(val, trained.predict_proba(_texts(val)).argmax(1)))


def peer_training(work: Work, grouped: bool = False, frozen: bool = False) -> Measured:
    trainer = _peer(work, grouped)
    trainer.model.base_model.requires_grad_(not frozen)
    start = _now()
    trainer.train_dataset = _encoded(trainer, work.splits["train"])
    trainer.train()
    seconds = _now() - start
    val = work.splits["val"]
    return Measured(seconds, _f1(val, trainer.predict(_encoded(trainer, val)).predictions.argmax(1)))


def our_test(work: Work) -> Measured:
    model, data = attached(work, "SFT")
    model.load_state_dict(_as_ours(_taught_peer(work).model.state_dict()))
    start = _now()
    results = evaluate(model, data, _trainer_options(work))
    seconds = _now() - start
    assert results is not None
    return Measured(seconds, results["splits"]["ood_10"]["f1"])


def peer_test(work: Work) -> Measured:
    trainer = _taught_peer(work)
    trainer.compute_metrics = lambda p: {
        "f1": f1_score(p.label_ids, p.predictions.argmax(1), average="macro")
    }
    start = _now()
    scores = {
        name: trainer.evaluate(_encoded(trainer, split))
        for name, split in work.splits.items()
        if name != "val"
    }
    return Measured(_now() - start, scores["ood_10"]["eval_f1"])


def our_prediction(work: Work) -> Measured:
    model, _ = attached(work, "SFT")
    model.load_state_dict(_as_ours(_taught_peer(work).model.state_dict()))
    model, examples = model.to(device_named("auto")) if work.gpu else model, work.splits["train"]
    start = _now()
    with torch.autocast("cuda", torch.bfloat16, enabled=work.gpu):
        predicted = model.predict_proba(_texts(examples), batch_size=work.batch_size).argmax(1)
    return Measured(_now() - start, _f1(examples, predicted))


def peer_prediction(work: Work) -> Measured:
    trainer, examples = _taught_peer(work), work.splits["train"]
    classify = pipeline(
        "text-classification", trainer.model, tokenizer=trainer.processing_class, device=trainer.args.device
    )
    start = _now()
    with torch.autocast("cuda", torch.bfloat16, enabled=work.gpu):
        answers = classify(
            _texts(examples), batch_size=work.batch_size, truncation=True, max_length=MAX_LENGTH
        )
    return Measured(
        _now() - start, _f1(examples, [trainer.model.config.label2id[a["label"]] for a in answers])
    )


class _Given(DataModule):
    def __init__(self, work: Work) -> None:
        super().__init__(work.batch_size)
        self.given = work.splits

    def build_splits(self, seed: int) -> Splits:
        return self.given

    def scored_splits(self) -> list[str]:
        return [name for name in self.given if name != "val"]


class _GroupingTrainer(Trainer):
    """Groups as it would on a large data set; left alone, it sorts far less in a small one."""

    def _get_train_sampler(self, *args: Any) -> list[int]:
        lengths = [len(row["input_ids"]) for row in self.train_dataset]
        return list(get_length_grouped_indices(lengths, self.args.train_batch_size, mega_batch_mult=50))


def attached(work: Work, method: str, **arguments: Any) -> tuple[Method, DataModule]:
    model = METHODS.find(method)(
        backbone=work.backbone,
        lr=work.lr,
        max_length=MAX_LENGTH,
        selection="last",
        **PAPERS_WAY,
        **arguments,
    )
    data = _Given(work)
    data.load(1)
    model.attach(data)  # loads the backbone; the timed job tokenises again
    return model, data


def _trainer_options(work: Work) -> dict[str, Any]:
    return {
        "devices": 1,
        "accelerator": "gpu" if work.gpu else "cpu",
        "precision": "bf16-mixed" if work.gpu else None,
    }


def _peer(work: Work, grouped: bool = False) -> Any:
    transformers.set_seed(1)
    arguments = TrainingArguments(
        tempfile.gettempdir(),
        per_device_train_batch_size=work.batch_size,
        per_device_eval_batch_size=work.batch_size,
        num_train_epochs=work.epochs,
        learning_rate=work.lr,
        weight_decay=0.01,
        optim="adamw_torch_fused",
        max_grad_norm=0,  # we do not clip either
        save_strategy="no",
        logging_strategy="no",
        report_to=[],
        disable_tqdm=True,
        use_cpu=not work.gpu,
        bf16=work.gpu,
    )
    model = AutoModelForSequenceClassification.from_pretrained(work.backbone)
    tokenizer = AutoTokenizer.from_pretrained(work.backbone)
    return (_GroupingTrainer if grouped else Trainer)(model, arguments, processing_class=tokenizer)


@torch.no_grad()
def _taught_peer(work: Work) -> Any:
    """With a head that is fitted to the frozen encoder, so that equal scores mean something."""
    trainer, texts, vectors = _peer(work), _texts(work.for_the_head), []
    model = trainer.model.eval()
    for start in range(0, len(texts), 8):
        inputs = trainer.processing_class(
            texts[start : start + 8], padding=True, truncation=True, max_length=96, return_tensors="pt"
        )
        vectors.append(model.base_model(**inputs.to(model.device)).pooler_output.cpu())
    head = LogisticRegression(C=10, max_iter=1000).fit(
        torch.cat(vectors), [e.label for e in work.for_the_head]
    )
    model.classifier.weight.copy_(torch.from_numpy(head.coef_ * [[0], [1]]))
    model.classifier.bias.copy_(torch.from_numpy(head.intercept_ * [0, 1]))
    return trainer


def _as_ours(weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """The peer's weights, so that both sides must give the same scores."""
    return {
        name.replace("bert.", "encoder.model.").replace("classifier.", "head."): w
        for name, w in weights.items()
    }


def _encoded(trainer: Any, examples: Sequence[Example]) -> list[dict[str, Any]]:
    rows = trainer.processing_class(_texts(examples), truncation=True, max_length=MAX_LENGTH)["input_ids"]
    return [
        {"input_ids": ids, "labels": int(example.label)} for ids, example in zip(rows, examples, strict=True)
    ]


def _texts(examples: Sequence[Example]) -> list[str]:
    return [example.text for example in examples]


def _f1(examples: Sequence[Example], predicted: Any) -> float:
    return float(f1_score([int(example.label) for example in examples], predicted, average="macro"))


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()
