"""Opens what a name stands for: a file, by what it holds; or a data set, in a folder or on the Hub."""

import os.path
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError, did_you_mean, first_line, require
from ctl_lightning.core.phrases import listed
from ctl_lightning.tables.columnar import ARROW_MARKS, open_columnar, rows_of_batches
from ctl_lightning.tables.delimited import open_delimited
from ctl_lightning.tables.file import ZIP, File, is_data, suffix, unreadable
from ctl_lightning.tables.json_records import JSON_SUFFIXES, open_json
from ctl_lightning.tables.rows import Form, Reading, Row, Rows, empty
from ctl_lightning.tables.workbook import open_workbook

Splits = dict[str, Callable[[Reading], Rows]]
_HUB_ID = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+(@[\w./-]+)?(:[\w.-]+)?", re.ASCII)
_ALIASES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_ALIASES |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
_TEXT_SUFFIX = re.compile(r"(\.(txt|md|eml|\d+))?")
_TABLES = (".csv", ".tsv", ".txt", *JSON_SUFFIXES, ".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".feather")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DOCUMENT = re.compile(r"<!doctype html|<html|<\?xml|%pdf-", re.IGNORECASE)


def open_rows(source: str | Path, reading: Reading) -> Rows:
    """The rows of a file, or of a data set's split."""
    splits, split = _splits(str(source)), _split_name(reading.split)
    require(not splits or split in splits, f"{source} has no {split} split. Name one of {', '.join(splits)}.")
    reading = replace(reading, split=split)
    return splits[split](reading) if splits else _open_file(Path(source).expanduser(), reading)


def split_names(source: str | Path) -> list[str]:
    """The splits of a data set, with validation called 'val'. A file has none."""
    return list(_splits(str(source)))


def check_exists(source: str) -> None:
    """Of a Hub id, only the spelling."""
    _splits(source, asks_hub=False)


def _splits(source: str, asks_hub: bool = True) -> Splits:
    require(source.strip(), "The name of the data file is empty. Give a file, a data set folder or a Hub id.")
    path = Path(os.path.expanduser(source))  # noqa: PTH111, since Path's own raises for an unknown user
    try:
        if path.is_file():
            return {}
        if (path / "dataset_dict.json").is_file() or (path / "state.json").is_file():
            return _loaded(source, "Name one of its files", "load_from_disk", str(path))
        if path.is_dir():  # not left to `datasets`, whose CSV loader damages NA, 007 and stray quotes
            return _class_folders(path) or _named_files(path)
        require(not path.exists(), f"{source} is a pipe or a device, and is read twice. Save it to a file.")
        is_file_name = re.fullmatch(r"\.[A-Za-z]{1,7}", path.suffix) and "@" not in source
        if _HUB_ID.fullmatch(source) and not is_file_name and not path.parent.is_dir():
            return _hub_splits(source) if asks_hub else {}
        hint = did_you_mean(path.name, [entry.name for entry in path.parent.glob("*")])
    except OSError as error:
        raise unreadable(source, error) from error
    hint = hint or " Check its name and folder. Download a web address first; a Hub id is owner/name."
    raise UserError(f"The file {source} does not exist.{hint}")


def _split_name(name: str) -> str:
    """'train', 'val' or 'test' for any of their usual spellings; other names stay."""
    return _ALIASES.get(name.lower(), name)


def _hub_splits(name: str) -> Splits:
    """`name` is owner/name, and then perhaps @revision and :subset."""
    path, _, subset = name.partition(":")
    path, _, revision = path.partition("@")
    advice = "It is no file here. Check the Hub id and the connection; name a subset as owner/name:subset"
    return _loaded(name, advice, "load_dataset", path, subset or None, revision=revision or None)


def _loaded(source: str, advice: str, loader: str, *arguments: Any, **options: Any) -> Splits:
    import datasets

    def open_split(split: str, data: Any, reading: Reading) -> Rows:
        form, batches = Form("data set", split=split), partial(data.with_format("arrow").iter, 1000)
        return rows_of_batches(source, form, data.features.arrow_schema, len(data), batches, reading)

    try:
        loaded = getattr(datasets, loader)(*arguments, **options)
    except Exception as error:  # the Hub, the network and each builder have their own
        raise UserError(f"{source} did not load as a data set ({first_line(error)}). {advice}.") from error
    by_name = loaded if isinstance(loaded, dict) else {"train": loaded}
    return {_split_name(str(split)): partial(open_split, str(split), data) for split, data in by_name.items()}


def _split_of(name: str) -> str:
    return next(filter(None, map(_ALIASES.get, reversed(re.split(r"[^a-z]+", name.lower())))), "")


def _files(folder: Path, *patterns: str) -> list[Path]:
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return [path for path in paths if is_data(path.relative_to(folder)) and path.is_file()]


def _named_files(folder: Path) -> Splits:
    paths = [path for path in _files(folder, "*", "*/*") if suffix(path.name) in _TABLES]
    by_split = defaultdict(list)
    for path in paths:
        by_split[_split_of(str(path.relative_to(folder)))].append(path)
    if len(paths) == 1 and "" in by_split:
        by_split["train"] = paths
    found = listed([path.name for path in by_split.pop("", [])]) or "no tables"
    require(by_split, f"{folder} has no train.csv or the like, nor folders of classes. It has {found}.")
    return {split: partial(_open_shards, folder, own) for split, own in by_split.items()}


def _open_shards(folder: Path, paths: list[Path], reading: Reading) -> Rows:
    names = listed([path.name for path in paths])
    are_numbered = len({re.sub(r"\d+", "", str(path)) for path in paths}) == 1
    require(are_numbered, f"{folder} has several files for the split {reading.split}: {names}. Name one.")
    share = reading.pool and -(-reading.pool // len(paths))
    shards = [_open_file(path, replace(reading, pool=share)) for path in paths]
    if len(shards) == 1:
        return shards[0]
    are_alike = all(set(shard.columns) == set(shards[0].columns) for shard in shards)
    require(are_alike, f"The files {names} in {folder} have different columns. Name one of them.")
    notes = list(dict.fromkeys(note for shard in shards for note in shard.notes))
    whole = replace(shards[0], source=str(folder), unit="row", notes=notes)
    return replace(whole, scan=lambda: enumerate((row for shard in shards for _, row in shard), 1))


def _class_folders(folder: Path) -> Splits:
    """Folders of classes, with one text in each file: inside folders named for the splits, or alone."""
    if any(_split_of(path.name) and suffix(path.name) in _TABLES for path in folder.glob("*.*")):
        return {}
    inner = {_split_name(path.name): path for path in folder.iterdir() if path.name.lower() in _ALIASES}
    splits: Splits = {}
    for split, root in (inner or {"train": folder}).items():
        paths = [path for path in _files(root, "*/*") if _TEXT_SUFFIX.fullmatch(suffix(path.name))]
        paths = [path for path in paths if path.parent.name != "unsup"]  # IMDB's unlabelled reviews
        if len({path.parent for path in paths}) > 1 and {path.stem.lower() for path in paths} - {*_ALIASES}:
            splits[split] = partial(_open_classes, root, paths)
    return splits


def _open_classes(folder: Path, paths: list[Path], reading: Reading) -> Rows:
    files = [File(path, reading.encoding) for path in paths]

    def scan() -> Iterator[tuple[int, Row]]:
        for number, file in enumerate(files, 1):
            name = file.path.relative_to(folder)
            yield number, {"file": name.as_posix(), "text": "".join(file.lines()), "label": name.parent.name}

    form = Form("a folder for each class")
    notes = [f"{file.path.name}: {note}" for file in files for note in file.notes()]
    return Rows(str(folder), form, ["file", "text", "label"], scan, "file", notes=notes[:3])


def _open_file(path: Path, reading: Reading) -> Rows:
    """The rows of one file, of any format."""
    file = File(path, reading.encoding)
    with file.open() as stream:
        mark = stream.read(8)
    if mark.startswith((ZIP, _OLD_OFFICE)):
        return open_workbook(file, reading)
    if mark.startswith(ARROW_MARKS):
        return open_columnar(file, mark, reading)
    with file.text() as text:
        head = text.read(2**18).lstrip("\ufeff").lstrip()
    if not head:
        raise empty(path)
    require(not head.startswith("version https://git-lfs"), f"{path} is a pointer. Run `git lfs pull`.")
    require(not _DOCUMENT.match(head), f"{path} is a web page or a document. Get the raw file, or save CSV.")
    if file.suffix in JSON_SUFFIXES or re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', head):
        rows = open_json(file, head, reading)
    elif re.match(r"__label__[^\s,;|]+ ", head) and not reading.separator:
        form = Form("fastText", file.encoding)
        rows = Rows(str(path), form, ["label", "text"], partial(_fasttext, file), "line")
    else:
        rows = open_delimited(file, reading)
    return replace(rows, notes=rows.notes + file.notes())


def _fasttext(file: File) -> Iterator[tuple[int, Row]]:
    for number, line in enumerate(file.lines(), 1):
        parts = re.split(r"(?<!\S)__label__(\S+)", line)
        if line.strip():
            text = " ".join(filter(None, map(str.strip, parts[::2])))
            yield number, {"label": parts[1] if len(parts) == 3 else parts[1::2], "text": text}
