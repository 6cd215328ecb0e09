"""A file's bytes and lines: unpacked, decoded and within the limits."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any

from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.core.phrases import listed
from ctl_lightning.tables import limits

ZIP, _GZIP = b"PK\x03\x04", b"\x1f\x8b"
_DAMAGE = (EOFError, RuntimeError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
_NOTICE = re.compile(r"(?i:readme|licen[cs]e)(\.(txt|md|rst))?|(README|LICEN[CS]E)([._-]\D*)?")
_MARK, _UNDECODED = "ctl_lightning.mark", "\udfff"  # no decoded file holds a lone surrogate
codecs.register_error(_MARK, lambda error: (_UNDECODED, getattr(error, "end", 0)))
_SAMPLE_BYTES = 200_000
# What spreadsheets and editors save. Rarer encodings win ties that they should lose, so they must be named.
_ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be mac-roman koi8-r cp874 cp932 cp949
    cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 euc-jp gb18030 big5""".split()  # noqa: SIM905


class File:
    """A file, or the one table inside a gzip or zip file."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self._given, self._member = path, encoding, ""
        with self.open() as stream:
            if stream.read(4) == ZIP:
                self._member = _only_table(path)
        self.suffix = suffix(self._member or path.name)

    @contextmanager
    def open(self, kind: str = "archive", *errors: type[Exception]) -> Iterator[Any]:
        """The unpacked bytes. `errors` are those by which the library for this `kind` of file reports damage."""
        try:
            with self.path.open("rb") as stream:
                if self._member:
                    yield zipfile.ZipFile(stream).open(self._member)  # noqa: SIM115
                elif stream.peek().startswith(_GZIP):
                    yield gzip.GzipFile(fileobj=stream)
                else:
                    yield stream
        except UserError:
            raise
        except errors + _DAMAGE as error:
            cause = f"a damaged or cut {kind}, or has a password ({first_line(error)[:200]})"
            raise UserError(f"{self.path} is {cause}. Download or save it again.") from error
        except OSError as error:
            raise unreadable(self.path, error) from error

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
        found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
        require(found, f"{self.path} is a binary file. Save it as CSV or xlsx, or set --encoding.")
        # Other encodings form valid UTF-8 only by rare accident, and would garble the words that are.
        words = [word.decode("utf-8", _MARK) for word in sample[:_SAMPLE_BYTES].split() if not word.isascii()]
        is_mixed = sum(_UNDECODED not in word for word in words) > len(words) / 10
        return "utf-8" if is_mixed and not str(found).startswith("utf") else str(found)

    def notes(self) -> list[str]:
        """Says so if the encoding is a guess."""
        if self._given or self.encoding.startswith("utf"):
            return []
        guess = f"It is not UTF-8, and was read as {self.encoding}, which is a guess."
        return [f"{guess} If letters look wrong, set encoding, or save it as UTF-8."]

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Only CR and LF end a line: U+0085 and U+2028 are part of a text."""
        try:
            with self.open() as stream:
                yield io.TextIOWrapper(stream, self.encoding, newline="")
        except LookupError as error:
            raise UserError(f"There is no encoding {self.encoding!r}. Give one such as cp1252.") from error
        except UnicodeError as error:
            fault = f"line {self._undecodable_line()} is cut short, or is not {self.encoding}"
            raise UserError(f"{self.path}: {fault}. Retype that line, or set --encoding.") from error

    def lines(self) -> Iterator[str]:
        """Each with its line end."""
        longest = limits.LINE.most
        with self.text() as text:
            for number, line in enumerate(iter(lambda: text.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise limits.LINE.exceeded(f"{self.path}, line {number}")
                yield line.removeprefix("\ufeff")  # files that were joined keep their byte-order marks

    def _undecodable_line(self) -> int:
        with self.open() as stream, suppress(UnicodeError):  # as for UTF-16 without its byte-order mark
            lines = enumerate(io.TextIOWrapper(stream, self.encoding, _MARK), 1)
            return next(number for number, line in lines if _UNDECODED in line)
        return 1


def suffix(name: str) -> str:
    """The extension under any .gz, in lower case."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def is_data(name: PurePath) -> bool:
    """False for what systems, editors and authors leave beside the data."""
    is_hidden = any(part.lower().startswith((".", "~$", "__macosx")) for part in name.parts)
    return not is_hidden and not _NOTICE.fullmatch(name.name)


def unreadable(path: Path | str, error: OSError) -> UserError:
    """The system's refusal, as ours."""
    return UserError(f"Cannot read {path}: {error.strerror or error}. Check its name and its permissions.")


def _only_table(path: Path) -> str:
    """The archive's one file; '' for a workbook, which is an archive too."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        names = [name for name in archive.namelist() if is_data(PurePath(name)) and not name.endswith("/")]
    if "content.xml" in names or any(name.startswith("xl/") for name in names):
        return ""
    require(len(names) == 1, f"{path} holds {listed(names) or 'nothing'}, and not one table. Unpack it.")
    return names[0]
