"""`ctl_lightning.audit`: the audit of texts that are already in Python."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ctl_lightning.auditing.job import Options, run_audit
from ctl_lightning.auditing.result import Audit
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.core.phrases import counted
from ctl_lightning.shortcuts.defaults import STRESS_FEATURES, STRESS_TEXTS
from ctl_lightning.shortcuts.invariances.reading import Invariances
from ctl_lightning.tables.arrays import as_groups, as_labels, as_texts
from ctl_lightning.tables.cells import as_text


def audit(
    texts: Iterable[str] | Iterable[tuple[str, str]],
    labels: Iterable[Any],
    *,
    pairs: Iterable[str] | None = None,
    groups: Iterable[Any] | None = None,
    model: Any = None,
    backbone: str | None = None,
    shortcuts: str | Path | Sequence[str] | None = None,
    invariances: Invariances | None = None,
    stress_features: int = STRESS_FEATURES,
    stress_texts: int = STRESS_TEXTS,
    seed: int = 0,
    device: str = "auto",
) -> Audit:
    """Find the features that predict the labels, and judge each, and say what Deconfound will do about it.

    Args:
        texts: Strings, or pairs of strings. Blank texts are skipped.
        labels: One class for each text; or several, as `Classifier.fit` takes them. The result spells them as strings.
        pairs: The second text of each pair, if `texts` holds only the first.
        groups: What else each text belongs to, such as a site or an author.
        model: A `Classifier`, a run folder, or anything with `predict(texts)`, to stress-test.
        backbone: The encoder that supplies word meanings. The default, all-MiniLM-L6-v2, is for English.
        shortcuts: A list, or a file such as an edited `shortcuts.txt`, that overrules the verdicts.
        invariances: Sets of words that the model should treat alike: lists, built-in names, or a file.
        stress_features: How many of the strongest features to stress-test, besides every shortcut.
        stress_texts: The most texts for each edit.
        seed: Picks the texts and the control edits. The verdicts do not depend on it.
        device: Where a run folder's model runs, such as `cpu` or `cuda:1`.
    """
    options = Options(backbone, model, shortcuts, invariances, stress_features, stress_texts, seed, device)
    firsts, seconds = as_texts(texts)
    if pairs is not None:
        require(
            seconds is None, "texts already holds pairs. Give the second texts there or in pairs, not both."
        )
        seconds = as_texts(pairs)[0]
        require(
            len(seconds) == len(firsts),
            f"There are {len(firsts)} texts but {len(seconds)} pairs. Give one each.",
        )
    _, names = as_labels(labels, len(firsts))
    rows = zip(map(as_text, firsts), names, as_groups(groups, len(firsts)), strict=True)
    examples = [
        Example(text, label, as_text(seconds[row]) if seconds else None, group)
        for row, (text, label, group) in enumerate(rows)
        if text
    ]
    if len(examples) < len(firsts):
        log.warning(f"Skipped {counted(len(firsts) - len(examples), 'blank text')}.")
    return Audit(run_audit(examples, options))
