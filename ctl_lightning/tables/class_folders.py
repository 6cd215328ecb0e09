"""A folder for each class, with one text in each file."""

from collections.abc import Iterator
from pathlib import Path

from ctl_lightning.tables.file import File, is_data, suffix
from ctl_lightning.tables.rows import Form, Reading, Row, Rows

_UNLABELLED = "unsup"  # where the IMDB reviews keep theirs


def class_files(folder: Path) -> list[Path]:
    """The texts, if at least two folders hold some."""
    paths = [
        path
        for path in sorted(folder.glob("*/*"))
        if (suffix(path.name) in (".txt", ".md", ".eml", "") or suffix(path.name)[1:].isdecimal())
        and is_data(path.relative_to(folder))
        and path.parent.name != _UNLABELLED
        and path.is_file()
    ]
    return paths if len({path.parent for path in paths}) > 1 else []


def open_classes(folder: Path, paths: list[Path], reading: Reading) -> Rows:
    files = [File(path, reading.encoding) for path in paths]

    def scan() -> Iterator[tuple[int, Row]]:
        for number, file in enumerate(files, 1):
            name = file.path.relative_to(folder)
            yield number, {"file": name.as_posix(), "text": "".join(file.lines()), "label": name.parent.name}

    guessed = [f"{file.path.name}: {note}" for file in files for note in file.notes()]
    notes = [f"{len(guessed):,} of its files are not UTF-8, such as {guessed[0]}"] if guessed else []
    return Rows(
        str(folder), Form("a folder for each class"), ["file", "text", "label"], scan, "file", notes=notes
    )
