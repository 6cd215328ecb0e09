"""What Deconfound and its rivals share: making a plan, and validating with the confounders' tie broken."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
import torch

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError
from ctl_lightning.core.examples import Example
from ctl_lightning.encoders.pretrained import UnloadableError
from ctl_lightning.encoders.word_encoder import WordEncoder
from ctl_lightning.methods.sft import SFT
from ctl_lightning.shortcuts import cue_model
from ctl_lightning.shortcuts.by_label import make_plan, search
from ctl_lightning.shortcuts.confounders import GROUP, HIDDEN
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.shortcuts.finding import shown
from ctl_lightning.shortcuts.invariances.growth import grown
from ctl_lightning.shortcuts.lists import read_shortcut_argument
from ctl_lightning.shortcuts.patterns import HIDDEN_GROUP
from ctl_lightning.shortcuts.plan import Plan, Policy
from ctl_lightning.shortcuts.search import Survey
from ctl_lightning.training.batch import Split
from ctl_lightning.training.datamodule import DataModule

Result = TypeVar("Result")


class ShortcutAware(SFT):
    """Fine-tuning that knows, or finds out, what the data's shortcuts are.

    Args:
        shortcuts: `auto` audits the training data. Otherwise a list of words, phrases and affixes, or a file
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
    #: The arguments whose lists on a command line are not YAML.
    list_readers: ClassVar = {"shortcuts": read_shortcut_argument}

    def __init__(
        self,
        shortcuts: list[str] | str = "auto",
        use_groups: bool | Literal["auto"] = "auto",
        hidden_groups: bool = True,
        audit_backbone: str = DEFAULT_BACKBONE,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)

    @property
    def needs_confounders(self) -> bool:
        """Whether its training or its selection rule uses them. If not, there is no audit."""
        return True

    def policy(self, listed: Sequence[str] | None, use_groups: bool) -> Policy:
        """A rival erases nothing, and takes its groups from every confounder."""
        return Policy(listed, use_groups, self.hparams["hidden_groups"], erases=False, offset="all")

    def originals(self) -> list[Example]:
        """The training examples that came from the data, and that the plan is made from."""
        return list(self.train_set.examples)

    def training_offsets(self, offsets: np.ndarray) -> np.ndarray:
        """Those of all training examples, from those of the originals."""
        return offsets

    def apply_plan(self, plan: Plan, offsets: np.ndarray) -> None:
        """Say what was decided, and act on it. `offsets` are the originals'."""
        sources = (self.record.plan or {})["adjusted_for"]
        if sources:
            log.info(f"Groups come from: {shown(sources)}.")
        elif self.needs_confounders:
            log.warning(
                f"{type(self).__name__} has no groups: the data gives none and no shortcut is known, so each "
                "class is one group. Give --data.group_column or --model.shortcuts."
            )

    def attach(self, data: DataModule) -> None:
        if self.record.plan is None:
            _ = self._listed  # A bad file is refused early. A resume needs none.
        super().attach(data)

    def prepare(self, train: Split, val: Split) -> None:
        super().prepare(train, val)
        grouped = self._takes_groups(train)
        groups_suffice = grouped and self.works_on_groups
        listed = (
            [] if groups_suffice or (self._listed is None and not self.needs_confounders) else self._listed
        )
        originals = self.originals()
        plan = self._shared_plan(self.policy(listed, grouped), originals, val)
        # A hidden group is named by its words, which a checkpoint must not hold.
        sources = [HIDDEN_GROUP if name.startswith(HIDDEN) else name for name in plan.adjusted_for]
        record = plan.record() | {"adjusted_for": sources}
        if groups_suffice:
            record["adjusted_for"] = [GROUP]
        self.note(plan=record, has_groups=grouped, sees_its_shortcuts=plan.is_complete)
        # A plan's classes are in alphabetical order.
        offsets = plan.offsets[:, np.searchsorted(sorted(self.labels), self.labels)]
        own, held_out = offsets[: len(originals)], offsets[len(originals) :]
        offsets = np.concatenate([self.training_offsets(own), held_out])
        arrays = {
            "offsets": cue_model.as_logits(offsets[: len(train)]).astype(np.float32),
            "val_weights": cue_model.breaking_weights(held_out, val.labels.long().numpy()).astype(np.float32),
            **({} if grouped or self.task.has_several else {"found_groups": cue_model.leanings(offsets)}),
        }
        self.training_state.pop("found_groups", None)
        self.training_state |= {name: torch.from_numpy(array) for name, array in arrays.items()}
        self._adopt_groups()
        self.apply_plan(plan, own)

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self.is_resumed_fit:
            self._adopt_groups()

    def validation_scores(self) -> dict[str, float]:
        losses = self.task.surprises(self.log_probabilities["val"].double(), self.val_set.labels)
        weights = self.training_state["val_weights"].cpu().double() * ~losses.isnan()
        return {"reweighted_loss": float((losses * weights).nansum() / weights.sum())}

    @cached_property
    def _listed(self) -> list[str] | None:
        return read_shortcut_argument(self.hparams["shortcuts"])

    def _takes_groups(self, train: Split) -> bool:
        wanted, has_groups = self.hparams["use_groups"], bool((train.groups >= 0).any())
        if wanted == "auto":
            return has_groups and (self.works_on_groups or not self.attached_data.groups_are_planted)
        if wanted and not has_groups:
            raise UserError(
                "use_groups is true, but the data has no groups. Name them with --data.group_column."
            )
        return bool(wanted)

    def _shared_plan(self, policy: Policy, train: list[Example], val: Split) -> Plan:
        """One process decides for all, so that rounding cannot set them apart."""
        outcome: Any = None
        if self.trainer.is_global_zero:
            try:
                outcome = self._plan(policy, train, val)
            except UserError as error:
                outcome = error
        outcome = self.trainer.strategy.broadcast(outcome)
        if isinstance(outcome, UserError):
            raise outcome
        return outcome

    def _plan(self, policy: Policy, train: list[Example], val: Split) -> Plan:
        rows = (*train, *val.examples)
        examples = tuple(
            Example(e.text, e.label, e.pair, e.group if policy.use_groups else None) for e in rows
        )
        # The whole training file is audited, as `audit` would, so that the two agree.
        audited = len(examples) if self.attached_data.val_is_from_train else len(train)
        survey, backbones = None, (self.hparams["audit_backbone"], self.hparams["backbone"])
        if not all(own.exact for own in policy.invariances):
            grow = partial(grown, policy.invariances)
            policy = replace(policy, invariances=with_word_encoder(grow, *backbones))
        if policy.listed is None:
            log.info(f"Auditing {audited:,} texts for shortcuts.")
            survey = _survey(examples[:audited], *backbones)
        plan = make_plan(examples[:audited], policy, survey, examples[audited:])
        for warning in (*(survey.warnings if survey else []), *plan.warnings):
            log.warning(warning)
        return plan

    def _adopt_groups(self) -> None:
        """Groups that the method is not told must not reach it through a batch or the validation scores."""
        if "found_groups" in self.training_state:
            names = [*(f"cues lean to {label}" for label in self.labels), "cues lean to no label"]
            groups = self.training_state["found_groups"].cpu().split([len(self.train_set), len(self.val_set)])
            for split, own in zip((self.train_set, self.val_set), groups, strict=True):
                split.groups, split.group_names = own, names


@lru_cache(maxsize=1)  # A benchmark gives one split to several methods in a row.
def _survey(examples: tuple[Example, ...], audit_backbone: str, backbone: str) -> Survey:
    return with_word_encoder(partial(search, examples), audit_backbone, backbone)


def with_word_encoder(job: Callable[[WordEncoder], Result], audit_backbone: str, backbone: str) -> Result:
    try:
        return job(WordEncoder(audit_backbone))
    except UnloadableError as error:
        if audit_backbone != DEFAULT_BACKBONE:
            raise
        log.warning(f"{error} The audit uses {backbone} instead, and its verdicts may be less sure.")
        return job(WordEncoder(backbone))
