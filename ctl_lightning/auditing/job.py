"""From examples, and perhaps a model, to all that an audit finds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ctl_lightning.auditing.outcome import Outcome
from ctl_lightning.auditing.word_sets import check_sets
from ctl_lightning.core.console import log, progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.by_label import check_labels, make_plan, search
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.shortcuts.invariances.reading import Invariances, read_invariances
from ctl_lightning.shortcuts.lists import read_shortcuts
from ctl_lightning.shortcuts.plan import Policy
from ctl_lightning.shortcuts.repeats import find_repeats
from ctl_lightning.shortcuts.stress import Predictor, StressTester


@dataclass(frozen=True)
class Options:
    """As `audit` describes them."""

    backbone: str | None
    model: Any
    shortcuts: str | Path | Sequence[str] | None
    invariances: Invariances | None
    stress_features: int
    stress_texts: int
    seed: int
    device: str

    def __post_init__(self) -> None:
        for name, least in (("stress_features", 0), ("stress_texts", 1), ("seed", 0)):
            value = getattr(self, name)
            is_whole = isinstance(value, int | np.integer)
            require(
                is_whole and value >= least, f"{name} must be a whole number, {least} or more; not {value!r}."
            )
        require(
            self.invariances is None or self.model is not None,
            "Invariances are tested on a model. Give one too (--ckpt_path, or model= in Python).",
        )


def run_audit(examples: list[Example], options: Options) -> Outcome:
    # Whatever can be refused is refused before the slow imports.
    check_labels(examples)
    listed = None if options.shortcuts is None else read_shortcuts(options.shortcuts)
    word_sets = [] if options.invariances is None else read_invariances(options.invariances)
    predict = _predictor(options.model, any(example.pair for example in examples), options.device)

    log.info("Loading the encoder.")
    from ctl_lightning.encoders.word_encoder import WordEncoder

    encoder = WordEncoder(DEFAULT_BACKBONE if options.backbone is None else str(options.backbone))
    log.info(f"Testing and judging the features of {len(examples):,} texts.")
    survey = search(examples, encoder)
    plan = make_plan(examples, Policy(listed), survey)
    for warning in (*survey.warnings, *plan.warnings):
        log.warning(warning)
    tester, tests, scores = None, {}, {}
    templates = survey.templates or [leak.template for leak in survey.leaks]
    if predict:
        tester = StressTester(examples, plan.findings, predict, options.stress_texts, options.seed, templates)
        editable = enumerate(finding for finding in plan.findings if finding.is_erasable)
        chosen = [f for rank, f in editable if rank < options.stress_features or f.may_matter(len(examples))]
        tests = {finding: tester.feature(finding) for finding in progress(chosen, desc="stress tests")}
    if tester and templates:
        scores = tester.scores_with_templates()
    findings = [replace(f, reliance=tests[f].reliance) if f in tests else f for f in plan.findings]
    sets, repeats = check_sets(word_sets, examples, encoder, tester), find_repeats(examples)
    return Outcome(
        findings, plan, examples, survey, repeats, encoder.backbone, bool(tester), tests, sets, scores
    )


def _predictor(model: Any, has_pairs: bool, device: str) -> Predictor | None:
    """For a run folder, or anything with scikit-learn's `predict`."""
    if model is None:
        return None
    if not isinstance(model, str | Path):
        require(
            hasattr(model, "predict"),
            f"model must be a run folder, or have a predict(texts) method; not {type(model).__name__}.",
        )
        return lambda examples: [
            str(label)
            for label in model.predict([(e.text, e.pair) if has_pairs else e.text for e in examples])
        ]
    require(Path(model).exists(), f"{model} does not exist. Give the folder that `fit` wrote.")
    from ctl_lightning.estimates.snapshot import texts_of
    from ctl_lightning.model.model import check_pairs
    from ctl_lightning.runs.load import load_model

    loaded = load_model(model, device)
    check_pairs(loaded.record, has_pairs)
    return lambda examples: loaded.task.answers(loaded.probabilities(loaded.read(texts_of(examples))))
