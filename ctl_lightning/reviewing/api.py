"""`review`, for texts in memory."""

from collections.abc import Mapping
from typing import Any

from ctl_lightning.core.console import notes
from ctl_lightning.core.examples import Example
from ctl_lightning.reviewing.judge import verdicts
from ctl_lightning.reviewing.result import Review
from ctl_lightning.tables.arrays import as_labels, as_texts


def review(
    texts: Any, labels: Any, *, descriptions: Mapping[Any, str] | None = None, seed: int = 1, **arguments: Any
) -> Review:
    """Rank the rows by how likely their labels are to be wrong.

    Args:
        texts: As for `Classifier.fit`, and likewise `labels`.
        descriptions: A sentence for one or more labels.
        arguments: More for `Auto`, such as `shortcuts` or `size`.
    """
    firsts, seconds = as_texts(texts)
    names = as_labels(labels, len(firsts))[1]
    examples = [
        Example(text, names[row], seconds[row] if seconds else None) for row, text in enumerate(firsts)
    ]
    with notes(verbose=True):
        described = descriptions and {str(label): own for label, own in descriptions.items()}
        return Review(
            verdicts(examples, range(1, len(examples) + 1), seed, descriptions=described, **arguments)
        )
