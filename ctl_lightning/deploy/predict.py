"""Labels a file of any size in flat memory, keeping its rows, their order and their columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctl_lightning.core.console import log, progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import atomic_file, check_output_file
from ctl_lightning.core.phrases import counted, listed
from ctl_lightning.deploy.inputs import Input
from ctl_lightning.tables.file import File, suffix
from ctl_lightning.tables.json_records import JSON_SUFFIXES
from ctl_lightning.tables.rows import Row, Rows
from ctl_lightning.tables.write import (
    OutputColumn,
    check_extension,
    surveyed,
    write_rows,
)

if TYPE_CHECKING:  # the files are checked before torch is imported
    from ctl_lightning.model.answers import Decider
    from ctl_lightning.model.engine import Engine

# Enough for the model to batch texts of like length, and few enough for the bar to move.
_CHUNK_ROWS = 2048
_CHUNK_CHARACTERS = 8_000_000


def predict_file(
    source: str | Path,
    output: Path,
    load: Callable[[], tuple["Engine", "Decider"]],
    *,
    overwrite: bool = False,
    **reading: Any,
) -> Counter[str]:
    """Write `output`, and count its rows by their reason for having no answer.

    `load` is called only once both files pass. `reading` is for `Input`.
    """
    check_output_file(output, overwrite)
    check_extension(output)
    given = Input(source, **reading)
    rows = given.rows
    columns, count = surveyed(rows, output)
    if output.exists() and Path(source).exists() and output.samefile(source):
        _check_nothing_is_lost(rows, output)

    engine, decide = load()
    model = engine.model
    given.choose(model.record.columns, model.record.uses_pairs, model.takes_groups)
    if given.rows is not rows:
        columns, count = surveyed(given.rows, output)
    given.warn()

    is_json = suffix(output.name) in JSON_SUFFIXES
    kinds: dict[str, type] = {"prediction": str}
    kinds |= dict.fromkeys(["probabilities"] if is_json else [f"p_{label}" for label in model.labels], float)
    kinds |= dict.fromkeys(["top_k"] * bool(decide.top_k), str) | {"familiarity": float, "reason": str}
    added = {name: OutputColumn(name, {kind}) for name, kind in kinds.items()}
    renamed = _make_room(columns, added)
    kept = {
        renamed.get(name, name): replace(column, title=renamed.get(name, column.title))
        for name, column in columns.items()
    }
    tally: Counter[str] = Counter()
    labelled = (
        {renamed.get(name, name): cell for name, cell in row.items()} | (line if is_json else _as_cells(line))
        for row, line in _answered(given, count, engine, decide, tally)
    )
    with atomic_file(output, overwrite) as scratch:
        write_rows(scratch, kept | added, labelled, model.labels)
    return tally


def _check_nothing_is_lost(rows: Rows, path: Path) -> None:
    """Only the table is written back, so an input that holds more cannot be its own output."""
    is_wrapped = False
    if rows.form.kind == "JSON":
        with File(path, rows.form.encoding).text() as text:
            is_wrapped = text.read(1000).lstrip("\ufeff \t\r\n").startswith("{")
    require(
        not (rows.form.sheet or is_wrapped or rows.left_out_notes()),
        f"{path} is the input, and writing over it would lose all but its rows: other sheets, formulas, "
        "formatting or titles. Choose another --output.",
    )


def _make_room(columns: Mapping[str, object], added: Mapping[str, object]) -> dict[str, str]:
    """New names for the input's columns that ours would replace."""
    renamed: dict[str, str] = {}
    for name in (name for name in columns if name in added):
        new_name = name
        while new_name in columns or new_name in added or new_name in renamed.values():
            new_name = f"input_{new_name}"
        renamed[name] = new_name
    if renamed:
        log.warning(
            "The input has columns of the names that are added. Kept %s.",
            listed([f"{old!r} as {new!r}" for old, new in renamed.items()]),
        )
    return renamed


def _answered(
    given: Input, count: int, engine: "Engine", decide: "Decider", tally: Counter[str]
) -> Iterator[tuple[Row, dict[str, Any]]]:
    from ctl_lightning.encoders.unread import Unread

    unread = Unread()
    with progress(total=count, desc="Predicting", unit=" rows") as bar:
        for chunk in _chunks(given.rows):
            outputs = engine.read(given.texts_in(chunk))
            answers = decide(outputs)
            yield from zip((row for _, row in chunk), answers.lines(), strict=True)
            tally.update(answers.reasons)
            unread += outputs.unread
            bar.update(len(chunk))
    engine.model.warn_of(unread)
    engine.report()
    if tally["blank"]:
        log.warning(
            f"{given.rows.source}: Left the prediction empty in {counted(tally['blank'], 'row')} with no text, "
            "or with nothing but shortcuts that the model erases."
        )


def _chunks(rows: Rows) -> Iterator[list[tuple[int, Row]]]:
    chunk, size = [], 0
    for number, row in rows:
        chunk.append((number, row))
        size += sum(len(cell) + 8 if isinstance(cell, str) else 8 for cell in row.values())
        if len(chunk) == _CHUNK_ROWS or size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _as_cells(line: dict[str, Any]) -> Row:
    probabilities = line.pop("probabilities") or {}
    return line | {f"p_{label}": probability for label, probability in probabilities.items()}
