"""What a review returns, and the files that it writes."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ctl_lightning.core.console import format_table, printable
from ctl_lightning.core.examples import as_json
from ctl_lightning.core.files import atomic_folder, check_output_folder, write_text
from ctl_lightning.core.pages import page
from ctl_lightning.core.phrases import counted, quoted
from ctl_lightning.reviewing.decisions import COLUMNS, check_has_no_decisions
from ctl_lightning.reviewing.judge import Verdict, confusions
from ctl_lightning.tables.write import OutputColumn, write_rows

_ON_THE_PAGE, _PRINTED, _CLIPPED = 2000, 8, 60


class Review:
    """The result of `review`. It prints as a table.

    Attributes:
        rows: Worst first, each with its `row` from 1, `text`, `label`, `suggested` label, `score` and `reason`.
        confused: Pairs of labels that are often taken for each other, with the number of such rows.
    """

    def __init__(self, verdicts: Sequence[Verdict]) -> None:
        sizes = Counter(own.example.label for own in verdicts)
        self._verdicts, self._labels = verdicts, [label for label, _ in sizes.most_common()]
        self.confused = confusions(verdicts, sizes)
        self.rows: list[dict[str, Any]] = [
            dict(
                zip(
                    COLUMNS,
                    (row, e.text, as_json(e.label), as_json(suggested), round(score, 4), reason, ""),
                    strict=True,
                )
            )
            for row, e, suggested, score, reason in verdicts
        ]

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write `review.html` and `review.csv`."""
        check_output_folder(Path(folder), overwrite)
        check_has_no_decisions(Path(folder) / "review.csv")
        shown = [
            [
                own.row,
                own.example.text,
                own.example.label,
                own.suggested,
                round(own.score, 4),
                own.reason,
                own.example.pair,
            ]
            for own in self._verdicts[:_ON_THE_PAGE]
        ]
        labels = sorted({*self._labels, *(own.suggested for own in self._verdicts)})
        data: dict[str, Any] = {"columns": COLUMNS, "rows": shown, "labels": labels}
        data["key"] = hashlib.sha256(json.dumps(sorted(own[:3] for own in shown)).encode()).hexdigest()
        html = "".join(page("reviewing/review", sentences=self._sentences(), data=data, total=len(self.rows)))
        with atomic_folder(Path(folder)) as scratch:
            write_text(scratch / "review.html", html)
            write_rows(
                scratch / "review.csv", {name: OutputColumn(name) for name in COLUMNS}, self.rows, labels
            )

    def __repr__(self) -> str:
        rows = [
            (
                " ".join(own.example.text.split())[:_CLIPPED],
                own.example.label,
                own.suggested,
                own.row,
                f"{own.score:.2f}",
            )
            for own in self._verdicts[:_PRINTED]
        ]
        table = format_table(("text", "label", "suggested", "row", "score"), rows, left=3)
        return "\n".join([*map(printable, self._sentences()), "", table])

    def _sentences(self) -> list[str]:
        kinds = {
            "likely wrong labels": "likely",
            "near copies with another label": "near copy",
            "outliers": "outlier",
        }
        counts = (
            f"{kind}, {sum(word in own.reason for own in self._verdicts):,}" for kind, word in kinds.items()
        )
        sentences = [f"In {counted(len(self.rows), 'row')}: {'; '.join(counts)}."]
        return sentences + [
            f"{quoted(one)} and {quoted(other)} are confused in {counted(count, 'row')}."
            for one, other, count in self.confused[:5]
        ]
