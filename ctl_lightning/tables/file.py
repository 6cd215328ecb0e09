"""A file's bytes and lines: unpacked, decoded and within the limits."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.core.phrases import listed
from ctl_lightning.tables import limits

ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
_SAMPLE_BYTES = 200_000
# What spreadsheets and editors save. Rarer encodings win ties that they should lose, so they must be named.
_ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be mac-roman koi8-r cp874 cp932 cp949
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 euc-jp gb18030 big5""".split()  # noqa: SIM905


class File:
    """A file, or the one table inside a gzip or zip file."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self._given = path, encoding
        with self.failures(), path.open("rb") as stream:
            self._mark = stream.read(4)
            self._member = _only_table(path) if self._mark == ZIP else None
        self.suffix = suffix(self._member or path.name)

    @contextmanager
    def failures(self, kind: str = "archive", *errors: type[BaseException]) -> Iterator[None]:
        errors += (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
        try:
            yield
        except UserError:
            raise
        except errors as error:
            cause = first_line(error)[:200]
            raise UserError(
                f"{self.path} is a damaged or cut {kind}, or has a password ({cause}). Download or save it again."
            ) from error
        except OSError as error:
            raise unreadable(self.path, error) from error

    @contextmanager
    def open(self) -> Iterator[Any]:
        with self.failures(), self.path.open("rb") as stream:
            if self._member:
                with self.failures("archive", RuntimeError):
                    member = zipfile.ZipFile(stream).open(self._member)  # noqa: SIM115
                yield member
            else:
                yield gzip.GzipFile(fileobj=stream) if self._mark.startswith(_GZIP) else stream

    @cached_property
    def encoding(self) -> str:
        """As given, or as chardet judges the lines that are not plain ASCII, wherever in the file they are."""
        import chardet

        sample = bytearray()
        with self.open() as stream:
            while block := stream.read(2**20) + stream.readline(2**20):
                limits.check_unpacked(stream.tell(), self.path)
                if len(sample) < _SAMPLE_BYTES and 0 in block:
                    sample += block
                elif len(sample) < _SAMPLE_BYTES and not block.isascii():
                    sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
        if self._given:
            return self._given
        found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
        require(
            found["encoding"],
            f"{self.path} is a binary file ({found['mime_type']}), not a table. "
            "Unpack it, or save it as CSV, JSON Lines, xlsx or Parquet.",
        )
        return str(found["encoding"])

    def notes(self) -> list[str]:
        is_sure = self._given or self.encoding.startswith("utf")
        guess = f"It is not UTF-8, and was read as {self.encoding}, which is a guess."
        return [] if is_sure else [f"{guess} If letters look wrong, set encoding, or save it as UTF-8."]

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Only CR and LF end a line: U+0085 and U+2028 are part of a text."""
        try:
            with self.open() as stream:
                yield io.TextIOWrapper(stream, self.encoding, newline="")
        except UnicodeError as error:
            start = getattr(error, "start", 0)
            near = getattr(error, "object", b"")[max(start - 30, 0) : start + 10]
            raise UserError(
                f"{self.path} is cut short, or is not all {self.encoding}: see {near.decode('ascii', 'replace')!r}. "
                "Correct that place, set encoding, or save the file again as UTF-8."
            ) from error

    def lines(self) -> Iterator[str]:
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(limits.ROW_CHARACTERS + 1), ""), 1):
                if len(line) > limits.ROW_CHARACTERS:
                    raise limits.row_too_long(f"{self.path}, line {number}")
                yield line.removeprefix("\ufeff")  # files that were joined keep their byte-order marks


def suffix(name: str) -> str:
    """The extension under any .gz, in lower case."""
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def is_data(name: PurePosixPath | Path) -> bool:
    """False for what systems, editors and authors leave beside the data."""
    return not any(part.lower().startswith((".", "~$", "__macosx", "readme", "licen")) for part in name.parts)


def _only_table(path: Path) -> str | None:
    """The archive's one file; `None` for a workbook, which is an archive too."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        names = [name for name in archive.namelist() if not name.endswith("/")]
    if "content.xml" in names or any(name.startswith("xl/") for name in names):
        return None
    names = [name for name in names if is_data(PurePosixPath(name))]
    require(
        len(names) == 1, f"{path} is an archive of {listed(names) or 'nothing'}, not of one table. Unpack it."
    )
    return names[0]


def unreadable(path: Path | str, error: OSError) -> UserError:
    return UserError(f"Cannot read {path}: {error.strerror or error}. Check its name and its permissions.")
