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
from ctl_lightning.tables.names import SPLITS, split_name
from ctl_lightning.tables.rows import Form, Reading, Row, Rows, empty, joined
from ctl_lightning.tables.tools import FastText, Rasa
from ctl_lightning.tables.workbook import open_workbook

Splits = dict[str, Callable[[Reading], Rows]]
_HUB_ID = re.compile(r"(?a)(?P<path>[^\W_][\w-]*/[\w.-]+)(@(?P<revision>[\w./-]+))?(:(?P<subset>[\w.-]+))?")
_HUB_ADVICE = "It is no file here. Check the Hub id and the connection; name a subset as owner/name:subset"
_TABLES = (".csv", ".tsv", ".txt", *JSON_SUFFIXES, ".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".feather")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_DOCUMENT = re.compile(r"<!doctype html|<html|<\?xml|%pdf-", re.IGNORECASE)
_TEXT = re.compile(r"(\.(txt|text|md|rst|log|eml|x?html?|\d+))?")
_UNSHOWN = re.compile(r"(?is)<(script|style)\b.*?(</\1>|\Z)|<!--.*?(-->|\Z)|</?([abiu]|em|strong)\b[^<>]*>")
_TAG = re.compile(r"<[a-zA-Z/!?][^<>]*>")


def open_rows(source: str | Path, reading: Reading) -> Rows:
    """The rows of a file, or of a data set's split."""
    splits, split = _splits(str(source)), split_name(reading.split)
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
        hub_id = _HUB_ID.fullmatch(source)
        if hub_id and not is_file_name and not path.parent.is_dir():
            load = partial(_loaded, source, _HUB_ADVICE, "load_dataset", hub_id["path"], hub_id["subset"])
            return load(revision=hub_id["revision"]) if asks_hub else {}
        hint = did_you_mean(path.name, [entry.name for entry in path.parent.glob("*")])
    except OSError as error:
        raise unreadable(source, error) from error
    hint = hint or " Check its name and folder. Download a web address first; a Hub id is owner/name."
    raise UserError(f"The file {source} does not exist.{hint}")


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
    return {split_name(str(split)): partial(open_split, str(split), data) for split, data in by_name.items()}


def _split_of(name: str) -> str:
    return next(filter(None, map(SPLITS.get, reversed(re.split(r"[^a-z]+", name.lower())))), "")


def _named_files(folder: Path) -> Splits:
    paths = sorted(path for path in (*folder.glob("*"), *folder.glob("*/*")) if suffix(path.name) in _TABLES)
    paths = [path for path in paths if is_data(path.relative_to(folder)) and path.is_file()]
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
    return joined(shards, str(folder))


def _class_folders(folder: Path) -> Splits:
    """Inside folders named for the splits, or alone. One such name among others is a class, such as `training`."""
    if any(_split_of(path.name) and suffix(path.name) in _TABLES for path in folder.glob("*.*")):
        return {}
    roots = {split_name(path.name): path for path in folder.iterdir() if path.name.lower() in SPLITS}
    if len(roots) < 2 and not any(map(_class_files, roots.values())):
        roots = {"train": folder}
    found = {split: _class_files(root) for split, root in roots.items()}
    return {split: partial(_open_classes, roots[split], paths) for split, paths in found.items() if paths}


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
    is_json = file.suffix in JSON_SUFFIXES or re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', head)
    is_table = is_json or reading.separator or (file.suffix in (".csv", ".tsv") and head[:9] != "__label__")
    if Rasa.mark.search(head) and (is_json or not is_table):
        form = Form("JSON" if is_json else "YAML", file.encoding)
        rows = Rows(str(path), form, ["label", "text"], partial(enumerate, Rasa().rows(file), 1), "example")
    elif FastText.mark.search(head) and not is_table:
        form = Form("fastText", file.encoding)
        rows = Rows(str(path), form, ["label", "text"], partial(FastText().scan, file), "line")
    elif is_json:
        rows = open_json(file, head, reading)
    else:
        rows = open_delimited(file, reading)
    return replace(rows, notes=rows.notes + file.notes())


def _class_files(folder: Path) -> list[Path]:
    """Every file in the folders of the classes, if at least two of those hold texts."""
    paths = [path.relative_to(folder) for path in sorted(folder.glob("*/**/*")) if path.is_file()]
    paths = [path for path in paths if is_data(path) and path.parts[0] != "unsup"]  # IMDB's has no labels
    texts = [path for path in paths if _TEXT.fullmatch(suffix(path.name))]
    are_splits = all(path.stem.lower() in SPLITS for path in texts)
    return paths if len({path.parts[0] for path in texts}) > 1 and not are_splits else []


def _open_classes(folder: Path, paths: list[Path], reading: Reading) -> Rows:
    """A row for each text among `paths`. No class may go missing for lack of them."""
    import html

    files = {p: File(folder / p, reading.encoding) for p in paths if _TEXT.fullmatch(suffix(p.name))}
    lost = listed(sorted({path.parts[0] for path in paths} - {path.parts[0] for path in files}))
    require(not lost, f"{folder} has no texts in {lost}. Save them as .txt or .html, or move that out.")

    def scan() -> Iterator[tuple[int, Row]]:
        for number, (path, file) in enumerate(files.items(), 1):
            text = "".join(file.lines())
            if "htm" in file.suffix:
                text = " ".join(html.unescape(_TAG.sub(" ", _UNSHOWN.sub("", text))).split())
            yield number, {"file": path.as_posix(), "text": text, "label": path.parts[0]}

    rows = Rows(str(folder), Form("a folder for each class"), ["file", "text", "label"], scan, "file")
    rows.notes += [f"{path}: {note}" for path, file in files.items() for note in file.notes()][:3]
    rows.left_out["not text"] = len(paths) - len(files)
    return rows
