"""What Deconfound and its rivals share: finding the confounders, and validating with their tie broken."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from scipy import sparse

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.errors import UserError
from ctl_lightning.core.examples import Example
from ctl_lightning.methods.sft import SFT
from ctl_lightning.shortcuts import confounders, cue_model
from ctl_lightning.shortcuts.confounders import Confounder
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.shortcuts.evidence.hidden_groups import hidden_groups
from ctl_lightning.shortcuts.lists import read_shortcut_argument
from ctl_lightning.shortcuts.search import Survey, search
from ctl_lightning.training.batch import Split
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.pretrained import UnloadableError
from ctl_lightning.training.word_encoder import WordEncoder

# A hidden group that correlates this well with a known confounder is that confounder.
_SAME = 0.8
_NAMES_SHOWN = 20


class ShortcutAware(SFT):
    """Fine-tuning that knows, or finds out, what the data's shortcuts are.

    Args:
        shortcuts: `auto` audits the training split. Otherwise a list of words, phrases and affixes, or a file
            with one a line, such as the audit's `shortcuts.txt`.
        use_groups: Whether to use the data's groups. `auto` uses a group column; a simulator's groups give
            its planted cue away, so the rivals use them and Deconfound does not.
        hidden_groups: With `shortcuts: auto`, also look for two kinds of text that nothing names, such as
            two sites.
        audit_backbone: The encoder whose word vectors the audit uses.
    """

    #: Whether the method trains or selects by groups. Given the data's groups, it then needs no audit.
    works_on_groups: ClassVar[bool] = True

    path_arguments = (*SFT.path_arguments, "audit_backbone")

    def __init__(
        self,
        shortcuts: list[str] | str = "auto",
        use_groups: bool | Literal["auto"] = "auto",
        hidden_groups: bool = True,
        audit_backbone: str = DEFAULT_BACKBONE,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)

    def attach(self, data: DataModule) -> None:
        if "shortcuts" not in self.provenance:  # refuse a bad file early; a resume needs none
            read_shortcut_argument(self.hparams["shortcuts"])
        super().attach(data)

    def prepare(self, train: Split, val: Split) -> None:
        super().prepare(train, val)
        # One process decides for all, so that rounding cannot set them apart.
        outcome: Any = None
        if self.trainer.is_global_zero:
            try:
                outcome = self._investigate(train, val)
            except UserError as error:
                outcome = error
        outcome = self.trainer.strategy.broadcast(outcome)
        if isinstance(outcome, UserError):
            raise outcome
        self.provenance["shortcuts"], arrays = outcome
        self.training_state.pop("found_groups", None)
        self.training_state |= {name: torch.from_numpy(array) for name, array in arrays.items()}
        self._adopt_findings()

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self._is_restored:
            self._adopt_findings()

    def validation_scores(self) -> dict[str, float]:
        losses = -self.log_probabilities["val"].gather(1, self.val_set.labels[:, None])[:, 0].double()
        weights = self.training_state["val_weights"].cpu() * ~losses.isnan()
        return {"reweighted_loss": float((losses * weights).nansum() / weights.sum())}

    def description(self) -> dict[str, Any]:
        return super().description() | {"shortcuts": self.provenance.get("shortcuts")}

    # What Deconfound overrides.

    def _erase(self, cues: Sequence[str]) -> list[str]:
        """Take cues out of the model's sight, and return those that are."""
        return []

    def _still_visible(self, known: list[Confounder]) -> list[Confounder]:
        return known

    def _investigate(self, train: Split, val: Split) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The record of what counts as a shortcut, and the arrays that training needs."""
        examples = [*train.examples, *val.examples]
        grouped = self._takes_groups(train)
        groups_suffice = grouped and self.works_on_groups
        listed = [] if groups_suffice else read_shortcut_argument(self.hparams["shortcuts"])
        searches = listed is None and self._needs_confounders
        survey = self._audit(train.examples, grouped) if searches else None
        cues = survey.shortcuts if survey else listed or []
        known = list(confounders.from_cues(examples, cues))
        if absent := [each.name for each in known if not each.columns[: len(train)].any()]:
            log.warning(f"No training text holds {shown(absent)}. Check the spelling in `shortcuts`.")
        cues = [*cues, *(name for cue in known for name in confounders.with_stranded_marks(examples, cue))]
        known += confounders.from_properties(
            examples, train.labels.numpy(), survey.findings if survey else [], cues
        )
        known += confounders.from_groups(examples, len(train)) if grouped else []

        erased = self._erase(cues)
        visible = self._still_visible(known)
        if searches and self._searches_hidden_groups:
            visible += self._hidden_groups(confounders.stacked(visible, len(examples)))
        columns = confounders.stacked(visible, len(examples))
        offsets = cue_model.class_offsets(columns, train.labels.numpy(), self.num_classes)
        arrays = {
            "offsets": (offsets - offsets.max(axis=1, keepdims=True))[: len(train)].astype(np.float32),
            "val_weights": cue_model.breaking_weights(offsets[len(train) :], val.labels.numpy()),
        }
        if not grouped:
            arrays["found_groups"] = cue_model.leanings(offsets)
        names = [confounders.GROUP] if groups_suffice else [each.name for each in visible]
        record = {"audited": searches, "erased": erased, "adjusted_for": names}
        self._announce(record, offsets[: len(train)])
        return record, arrays

    @property
    def _needs_confounders(self) -> bool:
        return True

    @property
    def _searches_hidden_groups(self) -> bool:
        return bool(self.hparams["hidden_groups"])

    def _takes_groups(self, train: Split) -> bool:
        assert self._data is not None
        wanted, has_groups = self.hparams["use_groups"], bool((train.groups >= 0).any())
        if wanted == "auto":
            return has_groups and (self.works_on_groups or not self._data.groups_are_planted)
        if wanted and not has_groups:
            raise UserError(
                "use_groups is true, but the data has no groups. Name them with --data.group_column."
            )
        return bool(wanted)

    def _audit(self, examples: Sequence[Example], grouped: bool) -> Survey:
        log.info(f"Auditing {len(examples):,} training texts for shortcuts.")
        seen = tuple(Example(e.text, e.label, e.pair, e.group if grouped else None) for e in examples)
        survey = _survey(seen, self.hparams["audit_backbone"], self.hparams["backbone"])
        if doubtful := confounders.strong_but_unsure(survey.findings, len(examples)):
            log.info(f"Very strong, but not surely shortcuts, so left alone: {shown(doubtful)}.")
        return survey

    def _bag_of_tokens(self, with_bigrams: bool = False) -> sparse.csr_array:
        """What the encoder reads of the training and then the validation texts."""
        size = self.tokenizer.backend.get_vocab_size()
        bags = [split.tokens.bag(size, with_bigrams) for split in (self.train_set, self.val_set)]
        return sparse.csr_array(sparse.vstack(bags))

    def _hidden_groups(self, known: np.ndarray) -> list[Confounder]:
        found = []
        for group in hidden_groups(self._bag_of_tokens(), self.train_set.labels.numpy()):
            basis = np.column_stack([np.ones(len(known)), known])
            unexplained = group.membership - basis @ np.linalg.lstsq(basis, group.membership, rcond=None)[0]
            if unexplained.var() > (1 - _SAME**2) * group.membership.var():
                one, other = (", ".join(self.tokenizer.whole_words(ids)[:4]) for ids in group.words)
                name = f"<hidden group: {one} against {other}>"
                found.append(Confounder(name, group.membership[:, None]))
        return found

    def _announce(self, record: dict[str, Any], offsets: np.ndarray) -> None:
        if record["adjusted_for"]:
            log.info(f"Groups come from: {shown(record['adjusted_for'])}.")
        elif self._needs_confounders:
            log.warning(
                f"{type(self).__name__} has no groups: the data gives none and no shortcut is known, so each "
                "class is one group. Give --data.group_column or --model.shortcuts."
            )

    def _adopt_findings(self) -> None:
        """Groups that the method is not told must not reach it through a batch or the validation scores."""
        if "found_groups" in self.training_state:
            names = [*(f"cues lean to {label}" for label in self.labels), "cues lean to no label"]
            groups = self.training_state["found_groups"].cpu().split([len(self.train_set), len(self.val_set)])
            for split, own in zip((self.train_set, self.val_set), groups, strict=True):
                split.groups, split.group_names = own, names


@lru_cache(maxsize=1)  # A benchmark gives one split to several methods in a row.
def _survey(examples: tuple[Example, ...], audit_backbone: str, backbone: str) -> Survey:
    try:
        return search(examples, WordEncoder(audit_backbone))
    except UnloadableError as error:
        if audit_backbone != DEFAULT_BACKBONE:
            raise
        log.warning(f"{error} The audit uses {backbone} instead, and its verdicts may be less sure.")
        return search(examples, WordEncoder(backbone))


def shown(names: Sequence[str]) -> str:
    listed = ", ".join(
        printable(name if name.startswith("<") else f"\u201c{name}\u201d") for name in names[:_NAMES_SHOWN]
    )
    return listed + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")
