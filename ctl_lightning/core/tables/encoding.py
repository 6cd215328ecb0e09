"""Which encoding a text file has."""

import codecs
import re
from pathlib import Path

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import streams
from ctl_lightning.core.tables.legacy_encodings import guess_encoding

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_BYTES = 2**16
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1e]")


def detect_encoding(path: Path) -> tuple[str, list[str]]:
    """The encoding, and a note if it is a guess. Reads the whole file, since one late byte can decide."""
    with streams.open_bytes(path) as file:
        head = file.read(_SAMPLE_BYTES)
    wide = _wide_encoding(head)
    _refuse_binary(path, head.decode(wide or "latin-1", "replace"))
    if wide:
        for _ in streams.chunks(path):  # only to hold it to the limit on unpacked size
            pass
        return wide, []

    valid = stray = 0
    sample = bytearray()
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    for chunk in streams.chunks(path):
        text = decoder.decode(chunk)
        if text.isascii():
            continue
        found = len(text) - len(text.encode("utf-8", "ignore").decode())
        stray += found
        valid += len(text) - len(text.encode("ascii", "ignore")) - found
        if found and len(sample) < _SAMPLE_BYTES:
            sample += b"\n".join(line for line in chunk.splitlines() if not line.isascii()) + b"\n"
    unfinished = decoder.getstate()[0]
    if unfinished and valid and not stray:
        raise UserError(f"{path} is cut short: it ends in the middle of a character. Save or copy it again.")

    utf8 = "utf-8-sig" if head.startswith(codecs.BOM_UTF8) else "utf-8"
    if not stray and not unfinished:
        return utf8, []
    if valid > stray or utf8 == "utf-8-sig":
        return utf8, [f"It is UTF-8 but for {stray:,} of its bytes, which were read as cp1252."]
    encoding = guess_encoding(bytes(sample[:_SAMPLE_BYTES]).rpartition(b"\n")[0] or bytes(sample))
    return encoding, [
        f"It is not UTF-8, and was read as {encoding}. If letters look wrong, save it as UTF-8."
    ]


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows by its line ends, and by zeros on one side of its byte pairs.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if odd > 4 * even and odd > len(head) / 50 and re.search(rb"[\r\n]\x00", head):
        return "utf-16-le"
    if even > 4 * odd and even > len(head) / 50 and re.search(rb"\x00[\r\n]", head):
        return "utf-16-be"
    return None


def _refuse_binary(path: Path, head: str) -> None:
    controls = len(_CONTROL.findall(head))
    if (controls > 4 and controls > len(head) / 25) or head.count("\x00") > len(head) / 2:
        raise UserError(f"{path} is a binary file, not a table. Save it as CSV, JSON Lines, xlsx or Parquet.")
