"""A file of new texts for a trained model: which columns hold what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.tables import Reading, names, open_rows, split_names
from ctl_lightning.tables.columns import Column, ColumnChooser, expected_names
from ctl_lightning.tables.read import cell_text
from ctl_lightning.tables.rows import Row

if TYPE_CHECKING:  # scipy is slow to import, and a bad file is refused without it
    from ctl_lightning.estimates.words import Texts

_PREDICTED = ("pred", "guess", "model")


class Input:
    """Opening it checks all that can be checked without the model. `form` is `encoding`, `separator` and `sheet`.

    Attributes:
        chooser: After `choose`, it has the columns that are still free.
    """

    text: str
    pair: str | None
    group: str | None

    def __init__(
        self,
        source: str | Path,
        text_column: Column = None,
        pair_column: Column = None,
        group_column: Column = None,
        label_column: Column = None,
        label_separator: str | None = None,
        **form: Any,
    ) -> None:
        splits = split_names(source)
        split = "test" if "test" in splits or not splits else splits[0]
        self._source, self.label_separator = source, label_separator
        self._given = {"text": text_column, "pair": pair_column, "group": group_column, "label": label_column}
        self._open(Reading(split=split, expected=expected_names(*self._given.values()), **form))
        if text_column is None:
            self.chooser.text_candidates()

    def choose(self, trained_on: Mapping[str, str], uses_pairs: bool, takes_groups: bool = False) -> None:
        """`trained_on` has the training file's columns, by role. It may open `rows` anew."""
        remembered = expected_names(trained_on.get("text"), trained_on.get("pair"))
        if remembered and not all(map(self.chooser.find, remembered)) and self._given["text"] is None:
            # The training file's names may reveal a header that looked like a text.
            self._open(replace(self._reading, expected=[*remembered, *self._reading.expected]))
        chooser, rows = self.chooser, self.rows
        text, pair, group = (self.named[role] for role in ("text", "pair", "group"))
        require(
            uses_pairs or pair is None,
            "This model was trained on single texts, not on pairs. Leave out --pair_column.",
        )
        require(takes_groups or group is None, "This model makes no use of groups. Leave out --group_column.")
        text = text or chooser.remembered(trained_on.get("text"), "text")
        if takes_groups and not group and expected_names(trained_on.get("group")):
            group = chooser.remembered(trained_on["group"], "group")
        if uses_pairs:
            pair = pair or chooser.remembered(trained_on.get("pair"), "pair")
            text, pair = chooser.named_pair(text, pair) or (text, pair)
            require(
                pair,
                f"This model was trained on pairs of texts, and {rows.source} has no column for the second. "
                "Set --text_column and --pair_column.",
            )
        self.text, self.pair, self.group = text or chooser.text(), pair, group
        roles = {"text": self.text, "pair": pair, "group": group}
        chosen = ", ".join(
            f"{role} from column {chooser.public(name)!r}" for role, name in roles.items() if name
        )
        log.info("%s (%s): %s.", rows.source, rows.form.describe(), chosen)
        if takes_groups and not group:
            log.info("Each text's group is guessed from its words. If you know them, set --group_column.")

    def label_column(self, trained_on: str | None, labels: Sequence[str]) -> str | None:
        """Only by its name: a column of the right values may as well hold a model's answers."""
        free = [
            name for name in self.rows.columns if name not in self.chooser.taken and self.rows.form.header
        ]
        wanted = ["label"] * ("wanted" in free) + [names.key(trained_on or "label")]  # as in to-label.csv
        same = [name for key in wanted for name in free if names.key(name) == key]
        label = self.named["label"] or next(iter(same), None)
        if not label:
            found = self.chooser.label_among(labels)
            is_familiar = found in free and names.ends_in(found, names.LABEL)
            if found and is_familiar and not any(word in names.key(found) for word in _PREDICTED):
                label = found
        if label:
            log.info(f"Any labels are read from {self.chooser.show(label)}.")
        return label

    def texts_in(self, rows: Iterable[tuple[int, Row]]) -> "Texts":
        """From some of `rows`, with their numbers."""
        from ctl_lightning.estimates.words import Texts

        rows = list(rows)
        columns = (self.text, self.pair, self.group)
        cells: list[Any] = [name and [cell_text(self.rows, *row, name) for row in rows] for name in columns]
        return Texts(*cells)

    def warn(self) -> None:
        """Of what was guessed or left out. Call it after a pass over the rows."""
        for note in (*self.rows.notes, *self.rows.left_out_notes()):
            log.warning("%s: %s", self.rows.source, note)

    def _open(self, reading: Reading) -> None:
        self._reading, self.rows = reading, open_rows(self._source, reading)
        self.chooser = ColumnChooser(self.rows)
        self.named = {role: self.chooser.named(column, role) for role, column in self._given.items()}
