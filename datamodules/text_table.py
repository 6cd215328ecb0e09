"""The user's own files as a datamodule."""

import random
import re
from typing import Any

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, did_you_mean, require
from ctl_lightning.core.examples import Example, LabelSet
from ctl_lightning.core.phrases import counted
from ctl_lightning.core.splitting import hold_out
from ctl_lightning.tables import Table, UnlabelledError, read_examples, read_like, split_names
from ctl_lightning.tables.labels import UNLABELLED
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule


class TextTable(DataModule):
    """Your own labelled texts: CSV, TSV, TXT, JSON, a workbook, Parquet, a folder or a Hub id.

    Args:
        train: The training data. A folder or Hub data set also brings its validation and test splits.
        val: The validation data. Without it, `val_fraction` of `train` is held out.
        test: The test data, or a mapping from names to several test files.
        text_column: A name, or a position from 0. Found unasked where that is unambiguous.
        label_column: Likewise; or a list of columns, with a 0 or 1 for each label: `[toxic, threat]`.
        pair_column: The second text of each pair.
        group_column: What else each example belongs to, such as a site or an author.
        val_fraction: The share of `train` to hold out when there is no validation data; 0 for none.
        test_fraction: The share of `train` to hold out as the split `test`.
        batch_size: Examples in a step, on all devices together.
        where: By split, the rows to read: `{train: {year: [2019, 2020]}, test: {year: 2021}}`.
        max_rows: By split, how many rows to keep, drawn at random: `{train: 5000}`.
        relabel: New names for labels, in every split: `{1: bad, 2: bad, 5: good}`.
        encoding: Such as cp1252, in place of the guess; or a mapping from splits to encodings.
        separator: One character, or tab; or a mapping by split.
        sheet: A workbook's sheet, by name or position, or all; or a mapping by split: `{train: May, test: June}`.
        own_splits: Which of a data set's splits serve as `train`, `val` and `test`: `{val: validation_matched}`.
        sample_pool: With `max_rows`, a Hub, Parquet or Arrow source is first cut to this many rows, or to twice
            `max_rows` if that is more. `null` reads it all.
        label_separator: The mark between several labels in a cell, such as `|`. Lists need none.
    """

    path_arguments = ("train", "val", "test")

    def __init__(
        self,
        train: str | None = None,
        val: str | None = None,
        test: dict[str, str] | str | None = None,
        text_column: int | str | None = None,
        label_column: list[int | str] | int | str | None = None,
        pair_column: int | str | None = None,
        group_column: int | str | None = None,
        val_fraction: float = 0.1,
        test_fraction: float = 0.0,
        batch_size: int = 32,
        where: dict[str, dict[str, Any]] | None = None,
        max_rows: dict[str, int] | None = None,
        relabel: dict[str | int, str | int] | None = None,
        encoding: dict[str, str] | str | None = None,
        separator: dict[str, str] | str | None = None,
        sheet: dict[str, int | str] | int | str | None = None,
        own_splits: dict[str, str] | None = None,
        sample_pool: int | None = 100_000,
        label_separator: str | None = None,
    ) -> None:
        super().__init__(batch_size)
        self.train, self.val = train, val
        self.tests = test if isinstance(test, dict) else {} if test is None else {"test": test}
        self.text_column, self.label_column = text_column, label_column
        self.pair_column, self.group_column = pair_column, group_column
        self.val_fraction, self.test_fraction = val_fraction, test_fraction
        self.where, self.max_rows = where or {}, max_rows or {}
        self.relabel = {str(old): str(new) for old, new in (relabel or {}).items()}
        self.form = {"encoding": encoding, "separator": separator, "sheet": sheet}
        self.own_splits, self.sample_pool = own_splits or {}, sample_pool
        self.label_separator = label_separator
        self._check_arguments()

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        splits = self._tests_alone() if self.train is None else self._with_training(self.train, seed)
        _check_names("max_rows", self.max_rows, list(splits))
        for name, limit in self.max_rows.items():
            # Every seed is scored on the same rows of a test file.
            rng = random.Random(f"{seed if name in FIT_SPLITS else 0} {name}")
            rows = splits[name]
            splits[name] = [rows[i] for i in sorted(rng.sample(range(len(rows)), min(limit, len(rows))))]
        return splits

    def _with_training(self, source: str, seed: int) -> dict[str, list[Example]]:
        table = self._read_first("train", source, self.own_splits.get("train", "train"))
        given = self._given_splits(table) | self._brought_splits(source, table)
        _check_labelled(given, table)
        read = self._relabelled({"train": table, **given})

        train, held = read.pop("train"), {}
        if self.test_fraction:
            train, held["test"] = hold_out(train, self.test_fraction, seed)
        self.val_is_from_train = "val" not in given
        if self.val_is_from_train:
            train, held["val"] = hold_out(train, self.val_fraction / (1 - self.test_fraction), seed)
        # A limit on the training rows alone must not be got round by way of the validation rows.
        is_within_limits = "val" in self.max_rows or "train" not in self.max_rows
        self.may_train_on_val = self.val_is_from_train and is_within_limits
        self.cut_from_train = list(held)
        for name, examples in held.items():
            if examples:
                log.info("Held out %s of %s as %s.", counted(len(examples), "row"), table.source, name)
        others = held | read
        return {"train": train, "val": others.pop("val"), **others}

    def _check_arguments(self) -> None:
        require(
            self.train is not None or self.val is not None or self.tests,
            "TextTable needs data. Give --data.train a file, a data set folder or a Hub id.",
        )
        for name, fraction in (("val_fraction", self.val_fraction), ("test_fraction", self.test_fraction)):
            require(0 <= fraction < 1, f"{name} must be at least 0 and below 1, such as 0.1, not {fraction}.")
        if self.val is None:
            require(
                self.val_fraction + self.test_fraction < 1,
                "val_fraction and test_fraction leave nothing to train on. Lower them.",
            )
        require(
            not (self.test_fraction and "test" in self.tests),
            "Both test and test_fraction ask for a split named test. Leave one out, or give test a name: "
            "{name: file}.",
        )
        for name, limit in self.max_rows.items():
            require(limit >= 1, f"max_rows must be 1 or more, but {name!r} has {limit}.")
        require(self.sample_pool is None or self.sample_pool >= 1, "sample_pool must be 1 or more, or null.")
        _check_names("own_splits", self.own_splits, [*FIT_SPLITS, "test"])
        for option, value in self.form.items():
            _check_names(option, value if isinstance(value, dict) else {}, [*FIT_SPLITS, "test", *self.tests])
        for name in self.tests:
            require(
                re.fullmatch(r"\w[\w .+-]*", str(name)) and name not in FIT_SPLITS,
                f"A test file cannot be named {name!r}. Use letters, digits and _, but not train or val.",
            )

    def _read_first(self, name: str, source: str, split: str) -> Table:
        """The table that settles the columns and the spelling of the labels."""
        table = read_examples(
            source,
            text_column=self.text_column,
            label_column=self.label_column,
            pair_column=self.pair_column,
            group_column=self.group_column,
            split=split,
            **self._reading(name),
        )
        log.info("%s", table.describe())
        self.columns = {role: str(own) for role, own in table.roles.items() if not isinstance(own, list)}
        form = {name: getattr(table.form, name) for name in ("kind", "encoding", "separator", "sheet")}
        self.reading = {name: value for name, value in form.items() if value is not None}
        self.reading |= {f"{role}_column": column for role, column in table.roles.items()}
        return table

    def _reading(self, name: str) -> dict[str, Any]:
        form = {
            option: value.get(name) if isinstance(value, dict) else value
            for option, value in self.form.items()
        }
        is_sampled = self.sample_pool and name in self.max_rows and name not in self.where
        pool = max(self.sample_pool or 0, 2 * self.max_rows[name]) if is_sampled else None
        return {**form, "where": self.where.get(name), "pool": pool, "label_separator": self.label_separator}

    def _sources(self) -> dict[str, tuple[str, str]]:
        """For each split that the user named, its source and the split of the source to read."""
        wanted = {} if self.val is None else {"val": (self.val, "val")}
        wanted |= {name: (source, "test") for name, source in self.tests.items()}
        return {
            name: (
                source,
                splits[0] if len(splits := split_names(source)) == 1 else self.own_splits.get(split, split),
            )
            for name, (source, split) in wanted.items()
        }

    def _given_splits(self, like: Table) -> dict[str, Table]:
        return {name: self._read_other(name, *source, like) for name, source in self._sources().items()}

    def _brought_splits(self, source: str, like: Table) -> dict[str, Table]:
        """A data set's own validation and test splits, where the user asked for no others."""
        is_wanted = {"val": self.val is None, "test": not self.tests and not self.test_fraction}
        found, own = split_names(source), {}
        for name in filter(is_wanted.get, is_wanted):
            if name in self.own_splits or name in found:
                try:
                    own[name] = self._read_other(name, source, self.own_splits.get(name, name), like)
                except UnlabelledError:
                    log.warning("%s: Left out its %s split, which is unlabelled.", source, name)
        unused = [split for split in found if split not in (*FIT_SPLITS, "test", *self.own_splits.values())]
        if unused and (missing := [name for name in is_wanted if is_wanted[name] and name not in own]):
            log.warning(
                "%s: Left out its splits %s. To use one, set own_splits: {%s: %s}.",
                *(source, ", ".join(unused), missing[0], unused[0]),
            )
        return own

    def _tests_alone(self) -> dict[str, list[Example]]:
        """Scoring a trained model on other data needs no training file."""
        return self._relabelled(
            {name: self._read_first(name, *source) for name, source in self._sources().items()}
        )

    def _read_other(self, name: str, source: str, split: str, like: Table) -> Table:
        table = read_like(source, like, split, **self._reading(name))
        log.info("%s", table.describe())
        return table

    def _relabelled(self, tables: dict[str, Table]) -> dict[str, list[Example]]:
        """The examples of all that was read, once it is known that no option missed its mark."""
        _check_names("where", self.where, list(tables))
        if not self.relabel:
            return {name: table.examples for name, table in tables.items()}
        found = {label for table in tables.values() for label in table.labels}
        for label in self.relabel:
            if label not in found:
                log.warning(
                    "relabel names %r, which no row has.%s", label, did_you_mean(label, sorted(found))
                )
        return {
            name: [e._replace(label=self._new_name(e.label)) for e in table.examples]
            for name, table in tables.items()
        }

    def _new_name(self, label: str) -> str:
        if isinstance(label, LabelSet):
            return LabelSet(map(self._new_name, label.names))
        return self.relabel.get(label, label)


def _check_names(option: str, by_split: dict[str, Any], splits: list[str]) -> None:
    for name in by_split:
        require(
            name in splits,
            f"{option} names the split {name!r}, but applies only to {', '.join(splits)}. Use one of those.",
        )


def _check_labelled(others: dict[str, Table], train: Table) -> None:
    """-1 is a class if training has it, and the mark of an unlabelled row if not."""
    for table in others.values():
        if (count := table.labels.get(UNLABELLED)) and UNLABELLED not in train.labels:
            raise UserError(
                f"{table.source} has {counted(count, 'unlabelled row')} (label -1), which cannot be scored. "
                "Remove them, or use `predict` on this file."
            )
