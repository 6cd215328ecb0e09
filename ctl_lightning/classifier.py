"""The scikit-learn face of the library."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from lightning.pytorch.utilities.seed import isolate_rng
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from ctl_lightning.core import registry
from ctl_lightning.core.console import log, notes
from ctl_lightning.core.engines import check_engine
from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.examples import Example, label_counts
from ctl_lightning.core.phrases import listed
from ctl_lightning.deploy.adapt import adapted, summary
from ctl_lightning.deploy.batch import Batch, Item
from ctl_lightning.deploy.checkup import Checkup
from ctl_lightning.deploy.explain import Explainer
from ctl_lightning.deploy.explanation import Explanation
from ctl_lightning.deploy.monitor import check_reference, checkup
from ctl_lightning.estimates.filled_in import LabelReader
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.answers import Answers, Decider
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model, Outputs
from ctl_lightning.model.record import Record
from ctl_lightning.runs.fit import fit_in_memory
from ctl_lightning.runs.load import model_of, open_checkpoint
from ctl_lightning.runs.snapshots import with_snapshot
from ctl_lightning.store.checkpoints import is_plain, plain
from ctl_lightning.store.locks import claimed
from ctl_lightning.store.models import checkpoint_of, parts_in
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.store.saving import save_model
from ctl_lightning.study.comparison import answers_of, compared
from ctl_lightning.tables.arrays import (
    as_groups,
    as_labels,
    as_matrix,
    as_texts,
    check_label_is_no_text,
)
from ctl_lightning.training.datamodule import DataModule, InMemory
from ctl_lightning.training.method import Method

_METHOD_PARAMETERS = ("backbone", "lr", "max_length", "class_weight", "patience")


class Classifier(ClassifierMixin, BaseEstimator):
    """Any registered method as a scikit-learn classifier of texts.

    Texts are a list, array or Series of strings; pairs are a list of 2-tuples, or two columns. For several
    labels a text, `y` is a matrix of 0 and 1, or a list of labels for each text; `predict` then gives the matrix.

    Args:
        method: A registered name, a class path, or a class.
        backbone: A Hub id, or a folder. `None` is the method's default.
        max_epochs: The most epochs to train; early stopping may end sooner.
        lr: The peak learning rate. `None` is the method's default.
        seed: Fixes the validation split and the training.
        batch_size: Examples in a step.
        max_length: Texts are cut to this many tokens. `None` reads them whole.
        class_weight: `"balanced"`, a weight for each label, or `None`.
        patience: Stop after this many epochs that do not improve; `None` never stops early.
        val_fraction: The share of the examples held out to select the weights and calibrate; 0 for none.
        method_args: More arguments for the method, such as `{"alpha": 0.3}`.
        trainer_args: More arguments for Lightning's Trainer, such as `{"precision": "bf16-mixed"}`.
        verbose: Whether to show progress on standard error.
        engine: What `predict`, `monitor` and `adapt` run on. `"fast"` is int8 on the CPU, and needs the extra `fast`.

    Attributes:
        classes_: The labels, sorted, in the type that `fit` was given. Of a matrix, its columns.
        feature_names_in_: The two columns, if the pairs came in a table that names them.
        adaptation_: What `adapt` found, as in `adaptation.json`, if it made this classifier.
        trained_: The `Model` that answers. Threads can share it, and so the classifier.
    """

    trained_: Model
    classes_: np.ndarray

    def __init__(
        self,
        method: str | type[Method] = "Auto",
        backbone: str | os.PathLike[str] | None = None,
        *,
        max_epochs: int = 10,
        lr: float | None = None,
        seed: int = 1,
        batch_size: int = 32,
        max_length: int | None = None,
        class_weight: str | Mapping[Any, float] | None = "balanced",
        patience: int | None = DataModule.default_patience,
        val_fraction: float = 0.1,
        method_args: Mapping[str, Any] | None = None,
        trainer_args: Mapping[str, Any] | None = None,
        verbose: bool = True,
        engine: str = "exact",
    ) -> None:
        self.method = method
        self.backbone = backbone
        self.max_epochs = max_epochs
        self.lr = lr
        self.seed = seed
        self.batch_size = batch_size
        self.max_length = max_length
        self.class_weight = class_weight
        self.patience = patience
        self.val_fraction = val_fraction
        self.method_args = method_args
        self.trainer_args = trainer_args
        self.verbose = verbose
        self.engine = engine

    @property
    def agreement_(self) -> dict[str, float]:
        """How the fast engine has done so far.

        Of all its `texts`, it left the `close_calls` to the exact engine. It `checked` a sample against that one, in
        which so many answers had `changed`, and no probability by more than `largest_difference`.
        """
        engine = vars(self).get("_engine")
        if engine is None or engine.name != "fast":
            raise AttributeError('agreement_ is measured while predicting with engine="fast".')
        return dict(engine.agreement())

    @cached_property
    def model_(self) -> Method:
        """The trained LightningModule, with a copy of the weights."""
        return Method.from_checkpoint(checkpoint_of(self.trained_)).to(self.trained_.members[0].device)

    def fit(self, X: Any, y: Any, groups: Any = None, **unsupported: Any) -> Self:
        """Train on texts `X` and labels `y`. It writes no files, and leaves the global random state alone."""
        for name, value in unsupported.items():
            require(
                name == "sample_weight" and value is None,
                f"fit takes no {name}. Weight classes with class_weight, or repeat the rows that matter more.",
            )
        require(
            0 <= self.val_fraction < 1,
            f"val_fraction must be at least 0 and below 1, not {self.val_fraction}.",
        )
        require(
            isinstance(self.seed, int | np.integer) and self.seed >= 0,
            f"seed must be 0 or more, not {self.seed}.",
        )
        check_engine(self.engine)
        texts, pairs = as_texts(X)
        examples, classes = _examples(texts, pairs, y, groups)
        data = InMemory(examples, self.val_fraction, self.batch_size)
        if pairs and (columns := _column_names(X)):
            data.columns = dict(zip(("text", "pair"), columns, strict=True))
        # More devices would start the caller's script again in each process.
        options = {"devices": 1, "max_epochs": int(self.max_epochs), **(self.trainer_args or {})}
        with notes(self.verbose), isolate_rng():
            if unused := sorted(set(map(str, classes)) - label_counts(examples).keys()):
                log.warning(f"No text has the label {listed(unused)}, so it is never predicted.")
            if pairs:
                check_label_is_no_text((texts, pairs), [e.label for e in examples], bool(data.columns))
            selected = fit_in_memory(self._new_method(classes), data, int(self.seed), options)
        return self._adopt(model_of(selected.checkpoint, self._device()), classes)

    def predict_proba(self, X: Any, groups: Any = None) -> np.ndarray:
        """Probabilities, `[texts, classes]`, in the order of `classes_`. Those of several labels are independent.

        Only a classifier that was adapted with `groups` reads them. Where it lacks one, it guesses.
        """
        return self._by_class(_model_of(self).probabilities(self._read(X, groups)))

    def predict(
        self,
        X: Any,
        groups: Any = None,
        *,
        target_accuracy: float | None = None,
        reject: float | None = None,
        thresholds: Mapping[Any, float] | None = None,
    ) -> np.ndarray:
        """Each text's label; or, for several, `[texts, classes]` of 0 and 1.

        If a text may go unanswered, the array holds objects, and `None` for such a text.

        Args:
            target_accuracy: Answer only where the model is sure enough to reach it.
            reject: Leave unfamiliar texts unanswered, at the price of about this share of ordinary ones.
            thresholds: For some labels, the probability from which each is given.
        """
        answers = self._answers(
            X, groups, target_accuracy=target_accuracy, reject=reject, thresholds=thresholds
        )
        predicted = self._by_class(answers.given.astype(int))
        if not self.trained_.task.has_several:
            predicted = self.classes_[predicted.argmax(1)]
        if target_accuracy is not None or reject is not None or "unsure" in answers.reasons:
            predicted = predicted.astype(object)
            predicted[answers.reasons != ""] = None
        return predicted

    def answers(self, X: Any, groups: Any = None, **options: Any) -> list[dict[str, Any]]:
        """For each text, the line that the command `predict` writes. It takes `predict`'s options, and `top_k`."""
        return self._answers(X, groups, **options).lines()

    def familiarity(self, X: Any) -> np.ndarray:
        """For each text, about the share of held-out texts that were further from the training texts."""
        return np.asarray(self._answers(X, None, reject=0.5).familiarity)

    def adapt(self, X: Any, groups: Any = None, *, y: Any = None) -> Self:
        """A new classifier that fits new texts. `y` has labels for any of them, and `None` for the rest."""
        with notes(self.verbose):
            engine = self._as_judge()
            model = adapted(engine, self._batch(X, groups, y, engine.model.as_trained()))
            log.info(summary(model.record.adaptation or {}))
        formerly_taught = self.trained_.labels[len(model.record.labels) :]
        classes = self.classes_[[str(label) not in formerly_taught for label in self.classes_]]
        return copy(self)._adopt(model, _with_new_labels(classes, model.labels, y))  # noqa: SLF001

    def monitor(
        self, X: Any, y: Any = None, groups: Any = None, *, reference: "Classifier | None" = None
    ) -> Checkup:
        """Whether the model still works on new texts.

        Args:
            y: Labels for any of them, with `None` for the rest.
            reference: A fitted `Deconfound` on the same data, to judge this model.
        """
        with notes(self.verbose):
            batch = self._batch(X, groups, y, _model_of(self))
            if reference is None:
                return checkup(self._as_judge(), batch)
            check_reference(self.trained_, _model_of(reference))
            return checkup(self._running(), batch, reference._as_judge())  # noqa: SLF001

    def explain(self, X: Any, groups: Any = None, *, label: Any = None) -> list[Explanation]:
        """The words behind each text's answer, or behind `label`."""
        explain = Explainer(_model_of(self), label=None if label is None else str(label))
        texts, pairs = self._texts(X)
        return list(starmap(explain, zip_longest(texts, pairs or [], as_groups(groups, len(texts)))))

    def compare(
        self, others: "Mapping[str, Classifier]", X: Any, y: Any, groups: Any = None
    ) -> dict[str, Any]:
        """Each named classifier's macro-F1 and accuracy, and their differences from this one's, with 95% intervals."""
        require(
            isinstance(others, Mapping) and others and "this" not in others,
            "Give the other classifiers by name, such as {'adapted': other}. This one is called 'this'.",
        )
        models = {name: _model_of(own) for name, own in {"this": self, **others}.items()}
        examples = _examples(*self._texts(X), y, groups)[0]
        return dict(
            compared({name: {"": answers_of(own, examples)} for name, own in models.items()})["splits"][""]
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the texts whose label is right, or all of whose labels are."""
        predicted = self.predict(X)
        if predicted.ndim == 2:
            y = as_matrix(y, self.classes_)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a folder that `load` opens, as do the commands `predict`, `test`, `export` and `audit`."""
        check_is_fitted(self)
        run = RunFolder(Path(folder))
        parameters = self.get_params(deep=False) | {"method": self.trained_.record.method}
        del parameters["engine"]  # it suits a machine, and is chosen on loading
        saved = {
            # Objects among the arguments, such as callbacks, are not saved.
            "parameters": {name: value for name, value in plain(parameters).items() if is_plain(value)},
            "classes": [label if is_plain(label) else str(label) for label in plain(self.classes_.tolist())],
            "dtype": self.classes_.dtype.str,
        }
        with claimed(run.path):
            require(
                overwrite or not run.best.exists(),
                f"{run.path} already holds a model. Choose another folder, or pass overwrite=True.",
            )
            save_model(replace(self.trained_, record=replace(self.trained_.record, classifier=saved)), run)

    @classmethod
    def load(cls, folder: str | os.PathLike[str], device: str | None = None, engine: str = "exact") -> Self:
        """Open what `save` wrote, a run folder, or a `.ckpt` file. A run's labels are strings.

        The model goes to `device`, such as `cuda:1`; by default to a GPU, unless it was told to use the CPU.
        """
        check_engine(engine)
        checkpoint = open_checkpoint(Path(folder))
        task, record, _ = parts_in(checkpoint)
        parameters, classes = _parameters_of_run(record), np.unique(task.labels)
        if record.classifier:
            saved = record.classifier["parameters"]
            # A default may have changed since, and a refit should train the same method.
            own = parameters.get("method_args", {}) | (saved.get("method_args") or {})
            parameters = saved | {"method_args": own or None}
            classes = np.array(record.classifier["classes"], dtype=record.classifier["dtype"])
            classes = _with_new_labels(classes, task.labels)
        classifier = cls(**parameters, engine=engine)
        if device is None:
            device = "cpu" if classifier._device() == "cpu" else "auto"
        return classifier._adopt(model_of(checkpoint, device), classes)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = tags.input_tags.string = tags.classifier_tags.multi_label = True
        return tags

    def _running(self) -> Engine:
        engine = vars(self).get("_engine")
        if engine is None or engine.name != self.engine or engine.model is not _model_of(self):
            engine = self._engine = Engine(_model_of(self), self.engine)
        return engine

    def _as_judge(self) -> Engine:
        self.trained_ = with_snapshot(_model_of(self))
        return self._running()

    def _texts(self, X: Any) -> tuple[list[str], list[str] | None]:
        check_is_fitted(self)
        texts, pairs = as_texts(X)
        with notes(verbose=False):
            self._check_column_names(X)
        return texts, pairs

    def _read(self, X: Any, groups: Any) -> Outputs:
        texts, pairs = self._texts(X)
        with notes(verbose=False):
            outputs = self._running().read(Texts(texts, pairs, as_groups(groups, len(texts))))
            self.trained_.warn_of(outputs.unread)
        return outputs

    def _answers(self, X: Any, groups: Any, **options: Any) -> Answers:
        outputs = self._read(X, groups)
        with notes(verbose=False):
            if options.get("target_accuracy") is not None:
                self.trained_ = with_snapshot(self.trained_)
            return Decider(self.trained_, **options)(outputs)

    def _batch(self, X: Any, groups: Any, y: Any, model: Model) -> Batch:
        texts, pairs = self._texts(X)
        reader = LabelReader(model.labels, model.task.has_several, "Correct it, or put None in its place.")
        cells: Any = as_groups(None if model.task.has_several else y, len(texts), "labels")
        if model.task.has_several and y is not None:
            require(
                len(y) == len(texts),
                f"There are {len(texts):,} texts and {len(y):,} labels. Give one for each.",
            )
            cells = list(y.to_numpy() if hasattr(y, "columns") else y)
            for row, own in enumerate(cells):
                if np.shape(own) == self.classes_.shape and set(own) <= {0, 1}:  # a row of a matrix
                    cells[row] = self.classes_[np.asarray(own) > 0].tolist()
        items = (
            Item(row, texts[row], pairs[row] if pairs else None, group, reader(cells[row], f"y[{row}]"))
            for row, group in enumerate(as_groups(groups, len(texts)))
        )
        return Batch.sampled(items, labels=reader)

    def _by_class(self, values: np.ndarray) -> np.ndarray:
        """From the model's order to that of `classes_`. A label that no training text had gets 0."""
        positions = {label: position for position, label in enumerate(self.trained_.labels)}
        padded = np.concatenate([values, np.zeros_like(values[:, :1])], axis=1)
        return padded[:, [positions.get(str(label), -1) for label in self.classes_]]

    def _adopt(self, model: Model, classes: np.ndarray) -> Self:
        self.trained_, self.classes_, columns = model, classes, model.record.columns
        for name in ("feature_names_in_", "adaptation_", "model_", "_engine"):
            self.__dict__.pop(name, None)
        if model.record.adaptation:
            self.adaptation_ = model.record.adaptation
        if columns.keys() >= {"text", "pair"}:
            self.feature_names_in_ = np.array([columns["text"], columns["pair"]], dtype=object)
        return self

    def _device(self) -> str:
        """Where `trainer_args` put the training."""
        options = self.trainer_args or {}
        kind, devices = str(options.get("accelerator", "auto")), options.get("devices")
        if kind in ("cpu", "mps"):
            return kind
        return f"cuda:{devices[0]}" if isinstance(devices, list) and torch.cuda.is_available() else "auto"

    def _check_column_names(self, X: Any) -> None:
        given, fitted = _column_names(X), list(getattr(self, "feature_names_in_", []))
        if given and fitted and given != fitted:
            require(
                not set(given) & set(fitted),
                f"The feature names should match those that were passed during fit, in the same order: {fitted}, "
                f"not {given}. Pass X[{fitted}].",
            )
            log.warning(f"The columns {given} are taken for {fitted}, in that order.")

    def _new_method(self, classes: np.ndarray) -> Method:
        method = self.method if isinstance(self.method, type) else registry.METHODS.find(self.method)
        arguments = {name: getattr(self, name) for name in _METHOD_PARAMETERS}
        arguments = {k: v for k, v in arguments.items() if v is not None or k in ("class_weight", "patience")}
        if isinstance(self.class_weight, Mapping):  # so that the key 1 finds the label 1.0
            names = {label: str(label) for label in classes}
            arguments["class_weight"] = {names.get(label, label): w for label, w in self.class_weight.items()}
        accepted = registry.defaults_of(method)
        for name in self.method_args or {}:
            require(
                name in accepted,
                f"{method.__name__} has no argument {name!r}.{did_you_mean(name, accepted)} Change method_args.",
            )
        arguments = {name: value for name, value in arguments.items() if name in accepted}
        return method(**plain({**arguments, **(self.method_args or {})}))


def _model_of(classifier: Classifier) -> Model:
    require(
        isinstance(classifier, Classifier),
        f"Expected a Classifier, not {classifier!r:.60}. Open a run with Classifier.load.",
    )
    check_is_fitted(classifier)
    return classifier.trained_


def _examples(
    texts: list[str], pairs: list[str] | None, y: Any, groups: Any
) -> tuple[list[Example], np.ndarray]:
    """With the classes, in their own type."""
    classes, names = as_labels(y, len(texts))
    return [
        Example(texts[row], names[row], pairs[row] if pairs else None, group)
        for row, group in enumerate(as_groups(groups, len(texts)))
    ], classes


def _with_new_labels(classes: np.ndarray, labels: list[str], y: Any = None) -> np.ndarray:
    """With those that `adapt` has learnt, in the type that `y` gave them."""
    given = {str(label).strip(): label for label in ([] if y is None else y)}
    new = [given.get(label, label) for label in labels if label not in set(map(str, classes))]
    if not new:
        return classes
    both = [*classes.tolist(), *new]
    return np.array(both, dtype=None if len(set(map(type, both))) == 1 else object)


def _column_names(table: Any) -> list[str]:
    names = list(getattr(table, "columns", []))
    return names if all(isinstance(name, str) for name in names) else []


def _parameters_of_run(record: Record) -> dict[str, Any]:
    """What would train the run's method again, so that `clone` of a loaded run makes sense."""
    defaults = registry.defaults_of(registry.METHODS.find_stored(record.method, record.class_path, Method))
    changed = {name: value for name, value in record.arguments.items() if defaults.get(name, value) != value}
    if record.mix and not changed.keys() & {"others", "entailment"}:  # Auto chose its backbone itself
        del changed["backbone"]
    own = {name: changed.pop(name) for name in _METHOD_PARAMETERS if name in changed}
    parameters = {
        "method": record.method,
        "seed": record.seed,
        "max_epochs": record.config.get("trainer", {}).get("max_epochs"),
        "batch_size": record.config.get("data", {}).get("init_args", {}).get("batch_size"),
        "method_args": changed or None,
    }
    return {name: value for name, value in parameters.items() if value is not None} | own
