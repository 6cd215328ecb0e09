"""Labels a file of any size in flat memory, keeping its rows, their order and their columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ctl_lightning.core.console import log, progress
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import as_json
from ctl_lightning.core.files import check_writable
from ctl_lightning.core.phrases import counted, listed
from ctl_lightning.runs.inputs import Input
from ctl_lightning.tables.file import File, suffix
from ctl_lightning.tables.json_records import JSON_SUFFIXES
from ctl_lightning.tables.read import cell_text
from ctl_lightning.tables.rows import Row, Rows
from ctl_lightning.tables.write import (
    OutputColumn,
    check_extension,
    check_fits,
    write_rows,
)

# Enough for the model to batch texts of like length, and few enough for the bar to move.
_CHUNK_ROWS = 2048
_CHUNK_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class Predictor:
    """What labelling needs of a model.

    Attributes:
        probabilities: From texts and their pairs (or None) to one row of probabilities for each.
            If it `takes_groups`, those come third.
        answers: From those rows to each text's prediction. By default, its likeliest label.
        is_sure: From those rows to whether each text is answered.
        tally: How many texts have been `answered`.
        columns: The columns that the model was trained on, by role.
        erases_wholly: For each text, whether the model erases all of it.
        working: The block in which the whole file is labelled, and which reports on it at the end.
    """

    labels: Sequence[str]
    probabilities: Callable[..., Any]
    uses_pairs: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    erases_wholly: Callable[[list[str]], list[bool]] = lambda texts: [False] * len(texts)
    working: Callable[[], AbstractContextManager[None]] = nullcontext
    answers: Callable[[Any], list[str]] | None = None
    takes_groups: bool = False
    is_sure: Callable[[Any], Any] | None = None
    tally: Counter[str] = field(default_factory=Counter)


def load_predictor(
    run: str | Path,
    batch_size: int = 64,
    device: str = "auto",
    max_length: int | None = None,
    target_accuracy: float | None = None,
    engine: str = "exact",
) -> Predictor:
    from ctl_lightning.runs.load import load_to_predict
    from ctl_lightning.runs.snapshots import sure_enough, trained_columns
    from ctl_lightning.training.engine import using

    model = load_to_predict(run, device, bool(target_accuracy), max_length)

    @contextmanager
    def working() -> Iterator[None]:
        with using(engine), model.warning_of_unread():
            yield

    return Predictor(
        model.labels,
        lambda texts, pairs, groups=None: model.predict_proba(texts, pairs, batch_size, groups),
        model.uses_pairs,
        trained_columns(model),
        model.tokenizer.erases_wholly,
        working,
        model.task.answers,
        bool(model.adaptation and model.adaptation.takes_groups),
        sure_enough(model, target_accuracy) if target_accuracy else None,
    )


def predict_file(
    source: str | Path,
    output: Path,
    load: Callable[[], Predictor],
    *,
    overwrite: bool = False,
    **reading: Any,
) -> int:
    """Write `output`, and return how many rows it has. `load` is called only once both files pass.

    `reading` is for `Input`.
    """
    _check_output(source, output, overwrite)
    given = Input(source, **reading)
    rows = given.rows
    columns, count = _survey(rows, output)
    if output.exists() and Path(source).exists() and output.samefile(source):
        _check_nothing_is_lost(rows, output)

    predictor = load()
    given.choose(predictor.columns, predictor.uses_pairs, predictor.takes_groups)
    if given.rows is not rows:
        columns, count = _survey(given.rows, output)
    given.warn()

    is_json = suffix(output.name) in JSON_SUFFIXES
    added = {"prediction": OutputColumn("prediction", {str})} | {
        name: OutputColumn(name, {float})
        for name in (["probabilities"] if is_json else [f"p_{label}" for label in predictor.labels])
    }
    renamed = _make_room(columns, added)
    kept = {
        renamed.get(name, name): replace(column, title=renamed.get(name, column.title))
        for name, column in columns.items()
    }
    labelled = (
        {renamed.get(name, name): cell for name, cell in row.items()} | _answer(predictor, scores, is_json)
        for row, scores in _scored(given, count, predictor)
    )
    with predictor.working():
        write_rows(output, kept | added, labelled, predictor.labels)
    return count


def _check_output(source: str | Path, output: Path, overwrite: bool) -> None:
    check_writable(output)
    require(not output.is_dir(), f"{output} is a folder. Give --output the name of a file.")
    check_extension(output)
    if output.exists() and not overwrite:
        is_input = Path(source).exists() and output.samefile(source)
        raise UserError(
            f"{output} {'is the input' if is_input else 'exists already'}. "
            "Choose another --output, or add --overwrite."
        )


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


def _survey(rows: Rows, output: Path) -> tuple[dict[str, OutputColumn], int]:
    """Reads the whole input once, so that a bad last row stops the job before it starts."""
    titles = rows.titles or rows.columns
    types = rows.schema.types if rows.schema is not None else [None] * len(titles)
    columns = {
        name: OutputColumn(title, arrow_type=arrow_type)
        for name, title, arrow_type in zip(rows.columns, titles, types, strict=True)
    }
    count = 0
    for count, (number, row) in enumerate(rows, 1):
        check_fits(output, count, row, rows.where(number))
        for name, cell in row.items():
            columns[name].observe(cell)
    return columns, count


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


def _scored(given: Input, count: int, predictor: Predictor) -> Iterator[tuple[Row, list[float] | None]]:
    rows, text, pair, group = given.rows, given.text, given.pair, given.group
    blank = erased = 0
    with progress(total=count, desc="Predicting", unit=" rows") as bar:
        for chunk in _chunks(rows):
            texts = [cell_text(rows, number, row, text) for number, row in chunk]
            is_erased = predictor.erases_wholly(texts)
            filled = [index for index, value in enumerate(texts) if value and not is_erased[index]]
            pairs = [cell_text(rows, *chunk[index], pair) for index in filled] if pair else None
            groups = [[cell_text(rows, *chunk[index], group) for index in filled]] if group else []
            scores = (
                predictor.probabilities([texts[index] for index in filled], pairs, *groups) if filled else []
            )
            by_index = dict(zip(filled, scores, strict=True))
            for index, (_, row) in enumerate(chunk):
                yield row, list(map(float, by_index[index])) if index in by_index else None
            blank, erased = blank + texts.count(""), erased + sum(is_erased)
            bar.update(len(chunk))
    if blank:
        log.warning("%s: Left the prediction empty in %s with no text.", rows.source, counted(blank, "row"))
    if erased:
        log.warning(
            "%s: Left the prediction empty in %s with nothing but shortcuts, which the model erases.",
            *(rows.source, counted(erased, "row")),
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


def _answer(predictor: Predictor, scores: list[float] | None, is_json: bool) -> Row:
    by_label = dict(zip(predictor.labels, scores, strict=True)) if scores else {}
    prediction: Any = max(by_label, key=lambda label: by_label[label], default=None)
    if scores and predictor.answers:
        prediction = as_json(predictor.answers([scores])[0])
    if scores and predictor.is_sure and not predictor.is_sure([scores])[0]:
        prediction = None
    predictor.tally["answered"] += prediction is not None
    if is_json:
        return {"prediction": prediction, "probabilities": by_label or None}
    return {"prediction": prediction} | {f"p_{label}": score for label, score in by_label.items()}
