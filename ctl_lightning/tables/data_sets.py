"""Data sets with named splits: on the Hugging Face Hub, or in a folder."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.core.phrases import listed
from ctl_lightning.tables.class_folders import class_files, open_classes
from ctl_lightning.tables.columnar import rows_of_batches
from ctl_lightning.tables.file import is_data, suffix
from ctl_lightning.tables.formats import SUFFIXES, open_file
from ctl_lightning.tables.rows import Form, Reading, Row, Rows

Splits = dict[str, Callable[[Reading], Rows]]

_ALIASES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_name(name: str) -> str:
    """'train', 'val' or 'test' for any of their usual spellings; other names stay."""
    return _ALIASES.get(name.lower(), name)


def hub_splits(name: str) -> Splits:
    """`name` is owner/name, and then perhaps @revision and :subset."""
    import datasets

    path, _, subset = name.partition(":")
    path, _, revision = path.partition("@")
    try:
        return _splits_of(
            name, datasets.load_dataset(path, subset or None, **{"revision": revision} if revision else {})
        )
    except Exception as error:  # the Hub, the network and each builder have their own
        raise UserError(
            f"{name} is no file here, and did not load as a Hub data set ({first_line(error)}). "
            "Check the name and the connection; name a subset as owner/name:subset."
        ) from error


def folder_splits(folder: Path) -> Splits:
    card = folder / "README.md"
    is_saved = (folder / "dataset_dict.json").is_file() or (folder / "state.json").is_file()
    is_declared = card.is_file() and b"data_files:" in card.read_bytes()
    if not is_saved and not is_declared:
        if by_class := _class_folders(folder):
            return by_class
        files = _files_by_split(folder)
    else:
        import datasets

        try:
            if is_saved:
                return _splits_of(str(folder), datasets.load_from_disk(str(folder)))
            # Only the card is left to `datasets`: its CSV loader damages NA, 007 and stray quotes.
            declared = datasets.load_dataset_builder(str(folder.resolve())).config.data_files
        except Exception as error:
            raise UserError(
                f"Cannot read the data set in {folder} ({first_line(error)}). Name one of its files."
            ) from error
        files = {split_name(str(split)): list(map(Path, paths)) for split, paths in declared.items()}
    return {split: partial(_open_shards, folder, split, paths) for split, paths in files.items()}


def _splits_of(source: str, loaded: Any) -> Splits:
    def open_split(split: str, data: Any, reading: Reading) -> Rows:
        form = Form("data set", split=split)
        arrow = data.with_format("arrow")
        return rows_of_batches(
            source, form, data.features.arrow_schema, len(data), lambda: arrow.iter(1000), reading
        )

    by_name = loaded if isinstance(loaded, dict) else {"train": loaded}
    return {split_name(str(split)): partial(open_split, str(split), data) for split, data in by_name.items()}


def _class_folders(folder: Path) -> Splits:
    """Folders of classes: inside folders named for the splits, or alone."""
    inner = {
        split_name(path.name): path for path in sorted(folder.iterdir()) if path.name.lower() in _ALIASES
    }
    by_split = {split: (path, class_files(path)) for split, path in (inner or {"train": folder}).items()}
    has_tables = any(_split_of(path.name) and suffix(path.name) in SUFFIXES for path in folder.glob("*.*"))
    return {
        split: partial(open_classes, path, files)
        for split, (path, files) in by_split.items()
        if not has_tables and not all(Path(file.name).stem.lower() in _ALIASES for file in files)
    }


def _split_of(name: str) -> str | None:
    return next(
        (_ALIASES[word] for word in reversed(re.split(r"[^a-z]+", name.lower())) if word in _ALIASES), None
    )


def _files_by_split(folder: Path) -> dict[str, list[Path]]:
    paths = sorted(
        path
        for pattern in ("*", "*/*")
        for path in folder.glob(pattern)
        if suffix(path.name) in SUFFIXES and path.is_file() and is_data(path.relative_to(folder))
    )
    by_split = defaultdict(list)
    for path in paths:
        if split := _split_of(str(path.relative_to(folder))):
            by_split[split].append(path)
    if not by_split and len(paths) != 1:
        found = f" It has {listed([str(path.relative_to(folder)) for path in paths])}." if paths else ""
        raise UserError(
            f"{folder} is a folder with no files named for a split, such as train.csv and test.csv.{found} "
            "Name one file instead, or make a folder of .txt files for each class."
        )
    return dict(by_split) or {"train": paths}


def _open_shards(folder: Path, split: str, paths: list[Path], reading: Reading) -> Rows:
    names = [path.name for path in paths]
    if len({re.sub(r"\d+", "", str(path)) for path in paths}) > 1:
        raise UserError(
            f"{folder} has several files that could be its {split} split: {listed(names)}. Name one."
        )
    shards = [
        open_file(path, replace(reading, pool=reading.pool and -(-reading.pool // len(paths))))
        for path in paths
    ]
    if len(shards) == 1:
        return shards[0]
    if any(set(shard.columns) != set(shards[0].columns) for shard in shards):
        raise UserError(f"The files {listed(names)} in {folder} have different columns. Name one of them.")

    def scan() -> Iterator[tuple[int, Row]]:
        return enumerate((row for shard in shards for _, row in shard), 1)

    form = replace(shards[0].form, split=split)
    notes = list(dict.fromkeys(note for shard in shards for note in shard.notes))
    return replace(shards[0], source=str(folder), form=form, scan=scan, unit="row", notes=notes)
