"""Carrying out the decisions in a `review.csv`, on a copy of the reviewed file."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, LabelSet, has_several_labels, names_of
from ctl_lightning.core.files import atomic_file, check_output_file
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.estimates.filled_in import LabelReader
from ctl_lightning.tables import Reading, open_rows
from ctl_lightning.tables.cells import as_number, as_text
from ctl_lightning.tables.labels import class_key
from ctl_lightning.tables.names import key
from ctl_lightning.tables.read import Collector, Table, choose_columns
from ctl_lightning.tables.rows import Row, Rows
from ctl_lightning.tables.write import check_extension, surveyed, write_rows

COLUMNS = ("row", "text", "label", "suggested", "score", "reason", "decision")
_COMPARED = 200


class Reviewed(NamedTuple):
    """A labelled file. `examples` are by row: from 1, and not counting the header."""

    rows: Rows
    table: Table
    label_columns: list[str]
    examples: dict[int, Example]


def read_reviewed(source: str | Path, label_separator: str | None = None, **options: Any) -> Reviewed:
    collector = Collector(choose_columns(source, is_limited=True, **options), label_separator)
    table = collector.read(None)
    places = {number: place for place, (number, _) in enumerate(collector.rows, 1)}
    examples = {places[number]: own for number, own in zip(table.numbers, table.examples, strict=True)}
    return Reviewed(collector.rows, table, collector.columns["label"], examples)


def check_has_no_decisions(path: Path) -> None:
    if path.is_file():
        is_clean = not any(
            as_text(row.get("decision", "?")) for _, row in open_rows(path, Reading(expected=COLUMNS))
        )
        require(
            is_clean, f"{path} holds decisions, which would be lost. Move it, or choose another --output."
        )


def apply_review(
    source: str | Path, decisions: str | Path, output: str | Path, *, overwrite: bool = False, **reading: Any
) -> Counter[str]:
    """Write a copy of `source` with the decisions carried out, and count the rows `changed` and `dropped`.

    Args:
        decisions: A `review.csv` for that file. A decision is a label, or `drop`.
        reading: How the file is read, such as `label_column`.
    """
    output = Path(output)
    check_output_file(output, overwrite)
    check_extension(output)
    for own in (Path(source), Path(decisions)):
        require(
            own.resolve() != output.resolve(),
            f"{output} is an input, which stays as it is. Choose another --output.",
        )
    file = read_reviewed(source, **reading)
    require(
        not file.rows.questions and set(file.label_columns) <= set(file.rows.columns),
        f"The labels of {source} lie inside nested records. Change them in the tool that wrote the file.",
    )
    decided, tally = dict(_decisions(Path(decisions), file, reading.get("label_separator"))), Counter[str]()
    # A label is written as the file's other rows write it.
    spelled = {
        file.examples[place].label: {name: row.get(name) for name in file.label_columns}
        for place, (_, row) in enumerate(file.rows, 1)
        if place in file.examples
    }

    def rows() -> Iterator[Row]:
        for place, (_, row) in enumerate(file.rows, 1):
            if place not in decided or decided[place] == file.examples[place].label:
                yield row
            elif (label := decided[place]) is None:
                tally["dropped"] += 1
            else:
                tally["changed"] += 1
                yield row | (
                    spelled.get(label) or _cells(label, file.label_columns, reading.get("label_separator"))
                )

    with atomic_file(output, overwrite) as scratch:
        write_rows(scratch, surveyed(file.rows, output)[0], rows(), like=file.rows.form)
    return tally


def _decisions(path: Path, file: Reviewed, separator: str | None) -> Iterator[tuple[int, str | None]]:
    """Each decided row with its label, or with None to drop it."""
    rows, labels = open_rows(path, Reading(expected=COLUMNS)), list(file.table.labels)
    require(
        {"row", "text", "decision"} <= set(map(key, rows.columns)),
        f"{path} lacks the columns of a review.csv: {listed(list(COLUMNS))}.",
    )
    has_several, seen = has_several_labels(file.table.examples), set[int]()
    reader = LabelReader(labels, has_several, "Give a label, or drop.", separator)
    for number, cells in rows:
        row = {key(name): cells.get(name) for name in rows.columns}
        place, where = int(as_number(as_text(row["row"])) or 0), rows.where(number)
        example, decision = file.examples.get(place), as_text(row["decision"])
        require(
            example and _is_same(example.text, as_text(row["text"])),
            f"{where} is not row {place} of {file.rows.source}, so the decisions are for another file. Review it anew.",
        )
        if not decision:
            continue
        require(place not in seen, f"{where} decides row {place} a second time. Keep one decision.")
        seen.add(place)
        if class_key(decision) in {"drop", "(drop)"} - set(map(class_key, labels)):
            yield place, None
            continue
        positions = reader(decision, where)
        require(
            positions is not None and not reader.new,
            f"{where}: {quoted(decision)} is neither drop nor one of the labels: {listed(labels)}.",
        )
        names = [labels[own] for own in positions or ()]
        yield place, LabelSet(names) if has_several else names[0]


def _is_same(text: str, other: str) -> bool:
    """A spreadsheet may have changed the marks and the spacing, or taken the text for a number or a formula."""
    one, two = ("".join(filter(str.isalpha, own))[:_COMPARED].casefold() for own in (text, other))
    return one == two or other.startswith("#")


def _cells(label: str, columns: list[str], separator: str | None) -> Row:
    if len(columns) > 1:
        return {name: int(name in names_of(label)) for name in columns}
    return {columns[0]: separator.join(names_of(label)) if separator else list(names_of(label))}
