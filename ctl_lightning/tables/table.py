"""Labelled texts, and the account of how they were read."""

from dataclasses import dataclass

from ctl_lightning.core.examples import Example, label_counts
from ctl_lightning.core.phrases import counted
from ctl_lightning.tables.rows import Form


@dataclass(frozen=True)
class Table:
    """What `read_examples` found. A column is a name, or a position where the file has no header.

    Attributes:
        columns: All the columns of the file.
        skipped: Rows with a blank text or label.
        left_out: Lines that are not rows of data, by kind: above the table, repeated header, total, empty.
        warnings: What was guessed, merged or skipped.
    """

    source: str
    examples: list[Example]
    form: Form
    columns: list[str | int]
    text_column: str | int
    label_column: str | int
    pair_column: str | int | None
    group_column: str | int | None
    skipped: int
    left_out: dict[str, int]
    warnings: list[str]
    label_separator: str | None = None

    @property
    def encoding(self) -> str | None:
        return self.form.encoding

    @property
    def separator(self) -> str | None:
        return self.form.separator

    @property
    def labels(self) -> dict[str, int]:
        """How many examples each class has. Of several labels, each counts by itself."""
        return dict(sorted(label_counts(self.examples).items()))

    def describe(self) -> str:
        """One line for a log."""
        roles = {
            "text": self.text_column,
            "pair": self.pair_column,
            "label": self.label_column,
            "group": self.group_column,
        }
        columns = ", ".join(
            f"{role} from column {column!r}" for role, column in roles.items() if column is not None
        )
        skipped = f", {self.skipped:,} skipped" if self.skipped else ""
        rows = counted(len(self.examples), "row")
        return f"{self.source} ({self.form.describe()}): {rows}{skipped}; {columns}."
