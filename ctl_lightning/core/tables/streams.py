"""A file's bytes and lines, unpacked, within the limits, and with failures put in the user's terms."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.core.tables import limits

CHUNK = 2**20


def _stray_bytes_as_western(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("ctl_lightning.western", _stray_bytes_as_western)


def suffix(path: Path) -> str:
    """The extension under any .gz, in lower case."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(path, "gzip file", error) from error
    except OSError as error:
        raise unreadable(path, error) from error


def chunks(path: Path) -> Iterator[bytes]:
    with open_bytes(path) as file:
        while chunk := file.read(CHUNK):
            limits.check_unpacked(file.tell(), path)
            yield chunk


@contextmanager
def open_text(path: Path, encoding: str, newline: str | None = "") -> Iterator[IO[str]]:
    errors = "ctl_lightning.western" if encoding in ("utf-8", "utf-8-sig", "cp1252") else "strict"
    with open_bytes(path) as file:
        try:
            yield io.TextIOWrapper(file, encoding, errors, newline)
        except UnicodeError as error:
            raise UserError(
                f"{path} starts as {encoding} text, but is cut short or changes its encoding. "
                "Save it again as UTF-8."
            ) from error


def lines(path: Path, encoding: str) -> Iterator[str]:
    """Lines with their ends. Only CR and LF end one: U+0085 and U+2028 are part of a text."""
    with open_text(path, encoding) as file:
        number = 0
        while line := file.readline(limits.ROW_CHARACTERS + 1):
            number += 1
            if len(line) > limits.ROW_CHARACTERS:
                raise limits.row_too_long(f"{path}, line {number}")
            yield line.removeprefix("\ufeff")  # files that were joined keep their byte-order marks


def damaged(path: Path, kind: str, error: BaseException) -> UserError:
    return UserError(
        f"{path} is a damaged or cut {kind} ({first_line(error)[:200]}). Download or save it again."
    )


def unreadable(path: Path | str, error: OSError) -> UserError:
    return UserError(f"Cannot read {path}: {error.strerror or error}. Check its name and its permissions.")


def empty(source: object) -> UserError:
    return UserError(f"{source} is empty: it has no rows of data. Save or export it again.")
