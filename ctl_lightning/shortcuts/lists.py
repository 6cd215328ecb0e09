"""The list of shortcuts, and the lines of any list that users write by hand."""

import csv
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import regex
import yaml

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.core.phrases import quoted
from ctl_lightning.shortcuts.patterns import HIDDEN_GROUP, WHOLES, fold, phrase_name
from ctl_lightning.shortcuts.slots import is_template
from ctl_lightning.tables.cells import as_text, trimmed
from ctl_lightning.tables.file import File

FORMAT = 3
LONGEST_NAME = 400
STRUCTURED = (".json", ".yaml", ".yml")
_HEADER = f"""\
# ctl-lightning shortcuts, format {FORMAT}
# Deconfound erases what stands on a line of its own, in any case. Add or delete lines to overrule the audit.
"""
_SUGGESTED = "\n# Suggested, and left alone; audit.html says why. To switch one on, delete the # before it.\n"
# A list replaces the search for a hidden group, so the audit's file has to ask for it.
_KEEP_HIDDEN = (
    f"# While this comment stands, Deconfound also adjusts for the {HIDDEN_GROUP} that the audit found."
)
_ITEM = regex.compile(r"""\s*(?:"([^"]*)"\s*(?=,|$)|'([^']*)'\s*(?=,|$)|([^,]+))""")
_VERSION = regex.compile(r"# ctl-lightning shortcuts, format (\d+)")


def shortcuts_text(
    names: Iterable[str], suggested: Sequence[str] = (), has_hidden_group: bool = False
) -> str:
    live = _HEADER + f"{_KEEP_HIDDEN}\n" * has_hidden_group + "".join(f"{name}\n" for name in names)
    return live + _SUGGESTED * bool(suggested) + "".join(f"# {name}\n" for name in suggested)


def read_shortcuts(source: str | Path | Sequence[str]) -> list[str]:
    """The names in a file, or in a list, as `patterns` takes them. A file's comments start with '# '."""
    if isinstance(source, str | Path):
        lines = read_lines(Path(source), "shortcuts")
        version = _VERSION.match(lines[0]) if lines else None
        if version and int(version[1]) > FORMAT:
            raise UserError(
                f"{source} has format {version[1]}, which is newer than this release. Upgrade it."
            )
        source = [line for line in lines if not _is_comment(line)]
        if version and int(version[1]) == 1:  # Every line was text.
            source = [phrase_name(name) if name in WHOLES else name for name in _names(source)]
        elif version and int(version[1]) == 2:  # There were no templates.
            source = [phrase_name(name) if is_template(name) else name for name in _names(source)]
        source += [HIDDEN_GROUP] * any(_KEEP_HIDDEN in line for line in lines)
    return _names(source)


def read_shortcut_argument(given: str | Path | Sequence[str]) -> list[str] | None:
    """A method's `shortcuts`: the names, or `None` for `auto`."""
    if given == "auto":
        return None
    if given == "none":
        return []
    if isinstance(given, str) and not os.path.isfile(given := os.path.expanduser(given)):  # noqa: PTH111, PTH113
        require(
            given.startswith("[") and given.endswith("]"),
            f"shortcuts must be auto, none, a file, or a list such as [a, b]; there is no file {quoted(given)}.",
        )
        given = _inline_list(given)
    return read_shortcuts(given)


def _inline_list(text: str) -> list[str]:
    """JSON, or else words between commas, quoted or not. YAML would misread no, 007, *xxxxx and #tag."""
    with suppress(ValueError):
        items = list(json.loads(text))
        if all(isinstance(item, str) for item in items):
            return items
    return ["".join(parts) for parts in _ITEM.findall(text[1:-1])]


def _names(names: Iterable[str]) -> list[str]:
    cleaned = []
    for name in names:
        require(isinstance(name, str), f"A shortcut must be a string, not {name!r}.")
        require(
            len(name) <= LONGEST_NAME,
            f"The shortcut {quoted(name)} is {len(name):,} characters long. Give one word or phrase a line.",
        )
        cleaned.append(fold(" ".join(as_text(name).split())))
    return list(dict.fromkeys(filter(None, cleaned)))


def structured(path: Path, lines: list[str]) -> list[Any] | dict[str, Any]:
    text = "\n".join(lines)
    try:
        # Every value stays a string, also no and 007.
        is_json = path.suffix.lower() == ".json"
        content = (
            json.loads(text, parse_int=str, parse_float=str) if is_json else yaml.load(text, yaml.BaseLoader)
        )
    except (ValueError, yaml.YAMLError) as error:
        raise UserError(f"Cannot read {path}: {first_line(error)}. Give a list of lists of words.") from error
    return content if isinstance(content, list | dict) else []


def delimited_rows(lines: list[str], path: Path) -> list[list[str]]:
    """Split at commas, semicolons or tabs, without comments."""
    lines = [line for line in lines if trimmed(line) and not _is_comment(line) and line[:4] != "sep="]
    separator = next((mark for mark in "\t;" if all(mark in line for line in lines)), ",")
    rows = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        return [row for row in rows if any(map(trimmed, row))]
    except csv.Error as error:
        raise UserError(f"Cannot read {path}: {error}. Put commas between the words.") from error


def _is_comment(line: str) -> bool:
    return regex.match(r"#(\s|$)", trimmed(line)) is not None


def read_lines(path: Path, what: str) -> list[str]:
    require(path.is_file(), f"{path} is not a file. Give the path of the list of {what}.")
    file = File(path)
    for note in file.notes():
        log.warning("%s: %s", path, note.replace("set encoding, or ", ""))
    return [line.rstrip("\r\n\x1a") for line in file.lines()]
