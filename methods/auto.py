"""Auto: Deconfound on a mix of encoders, with what the labels mean. docs/train.md has the reasoning."""

import math
from dataclasses import replace
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.errors import require
from ctl_lightning.core.splitting import folds_of
from ctl_lightning.encoders.pretrained import UnloadableError
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.estimates.words import Texts
from ctl_lightning.methods import lineup, meanings, mixing
from ctl_lightning.methods.deconfound import Deconfound
from ctl_lightning.model.heads import linear_kind
from ctl_lightning.model.member import Member
from ctl_lightning.model.vectors import vectors_of
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE, MULTILINGUAL_BACKBONE
from ctl_lightning.training.batch import Batch, Split
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.probe import Probe

_TEXTS_TO_TUNE = 2000
# Tuning can gain little on a mix that is this good, and would lose some of what the encoder knew.
_GOOD_ENOUGH = 0.9
# A sentence encoder learns more of a domain's own signals, so it is held back beside an entailment model.
_BESIDE_ENTAILMENT = 0.5
# Each candidate sentence is tried on a sixteenth of the texts, within these bounds.
_FEWEST_TO_ASK, _MOST_TO_ASK, _CHARACTERS_TO_ASK = 64, 256, 400


class Auto(Deconfound):
    """Mix several pretrained encoders, use what the labels mean, and train past the audit's shortcuts.

    Args:
        descriptions: A sentence for one or more labels, as a mapping or a YAML file. By default their names serve.
        size: `small` is one encoder of MiniLM's size.
        backbone: The first encoder, in place of the choice of all. Given alone, it is trained as by Deconfound.
        others: With `backbone`, more encoders to mix in. An empty list makes a mix of one.
        entailment: With `backbone`, an entailment model to mix in.
        tune: Whether to fine-tune the first encoder for an epoch, and keep that if it validates better. `auto`
            does from 2,000 texts on, unless the mix is right on nearly all of them.
    """

    is_plain = True
    out_of_fold: mixing.OutOfFold
    path_arguments = (*Deconfound.path_arguments, "descriptions", "entailment")

    def __init__(
        self,
        descriptions: dict[Any, Any] | str | None = None,
        size: Literal["auto", "small"] = "auto",
        others: list[str] | None = None,
        entailment: str | None = None,
        tune: bool | Literal["auto"] = "auto",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(size in ("auto", "small"), f"size must be auto or small, not {size!r}.")
        require(tune in ("auto", True, False), f"tune must be auto, true or false; not {tune!r}.")
        require(
            self.hparams["backbone"] != "auto" or not (others or entailment),
            "others and entailment are mixed with backbone. Give that too, or leave them out.",
        )

    def load_backbone(self, data: DataModule) -> None:
        given, train = self.hparams, data.split("train")
        descriptions = meanings.by_label(meanings.read_descriptions(given["descriptions"]), data.labels)
        if given["backbone"] != "auto" and (given["others"] is not None or given["entailment"]):
            named = lineup.Lineup(
                "you named them", given["backbone"], given["others"] or (), given["entailment"]
            )
            self._load(named, data, descriptions)
            return
        if given["backbone"] != "auto":
            require(
                not descriptions, "A backbone alone makes no use of descriptions. Leave one of the two out."
            )
            super().load_backbone(data)
            return
        try:
            self._load(
                lineup.lineup_for(train, len(data.labels), given["size"], bool(descriptions)),
                data,
                descriptions,
            )
        except UnloadableError as error:
            needed = f"{DEFAULT_BACKBONE}, {lineup.SENTENCES} and {lineup.ENTAILMENT}"
            raise UnloadableError(
                f"Cannot download the encoders. Auto needs {needed}; or for other languages {MULTILINGUAL_BACKBONE}. "
                "Run this once with a connection, or copy them into the Hugging Face cache."
            ) from error

    def default_backbone(self, data: DataModule) -> str:
        return self._first

    def build(self) -> None:
        super().build()
        self.others = nn.ModuleList()
        self._set_others(self.members[1:])

    def is_few_shot_on(self, data: DataModule) -> bool:
        """A mix that is not tuned has nothing to select, so it can learn from the validation texts too."""
        if not self.record.mix:
            return super().is_few_shot_on(data)
        is_free = data.may_train_on_val or not data.split("val")
        return is_free and not (self.copies or self._may_tune(data) or self.hparams["few_shot"] is False)

    def encoded(self, batch: Batch) -> Tensor:
        if not self.record.mix:
            return super().encoded(batch)
        loader: Any = self.trainer.test_dataloaders if self.trainer.testing else self.trainer.val_dataloaders
        return self._encoded(texts_of([loader.split.examples[row] for row in batch.index.tolist()]))

    def adjusted(self, logits: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        """The first member is tuned on what the others leave unexplained."""
        if "of_others" in self.training_state:
            logits = logits + self.training_state["of_others"][rows]
        return super().adjusted(logits, rows, targets)

    def start(self) -> None:
        if not self.record.mix:
            super().start()
            return
        self.training_state.pop("of_others", None)
        split, blank = self.to_probe()
        rows, texts = torch.arange(len(split)), texts_of(split.examples)
        self._choose_hypothesis(split)
        vectors, heads = self._fit_members(texts, blank, torch.tensor(folds_of(split.examples)))
        held_out = torch.stack([own.held_out for own in heads], dim=1)
        logits = held_out.sum(1)
        self.note_disagreement(held_out.numpy())
        self.out_of_fold = mixing.OutOfFold(
            split.examples,
            logits,
            torch.stack([own.meant for own in heads]).sum(0),
            torch.cat(vectors, dim=1),
        )
        self.get_familiar(self.out_of_fold.vectors, split, rows)
        if len(self.val_set):
            by_member, _ = self.as_model().parted(self._encoded(texts_of(self.val_set.examples)))
            scores = self.start_scores = self.judge(by_member.sum(1), self.val_set) | self.validation_scores()
        else:
            # The fewer the texts, the more the penalty has shrunk the logits.
            scores = self.judge(logits, split, usual_scale=1 + 10 / math.sqrt(len(split)))
            self.note(cross_validation=scores)
            self.log_probabilities = {}
        is_worth_it = self.hparams["tune"] is True or scores["f1"] < _GOOD_ENOUGH
        steps = 0
        if len(self.val_set) and self._may_tune(self.attached_data) and is_worth_it:
            steps = math.ceil(
                len(self.train_set) / self.attached_data.batch_size / self.trainer.accumulate_grad_batches
            )
            of_others = logits - heads[0].held_out
            if split is not self.train_set:
                of_others = self.as_model().read(texts_of(self.train_set.examples)).by_member[:, 1:].sum(1)
            self.training_state["of_others"] = torch.as_tensor(of_others).float().to(self.device)
        self.training_state["planned_steps"] = torch.tensor(steps, device=self.device)

    def _starts_from_probe(self, data: DataModule) -> bool:
        return bool(self.record.mix) or super()._starts_from_probe(data)

    def _load(self, chosen: lineup.Lineup, data: DataModule, descriptions: dict[str, str]) -> None:
        self._first = chosen.first
        if chosen.first == MULTILINGUAL_BACKBONE and self.hparams["audit_backbone"] == DEFAULT_BACKBONE:
            self.hparams["audit_backbone"] = MULTILINGUAL_BACKBONE
        super().load_backbone(data)
        members: list[dict[str, Any]] = [{"backbone": name} for name in (chosen.first, *chosen.others)]
        for name in chosen.others:
            self.add_member(data, name, "auto", None)
        if chosen.entailment:
            self.add_member(data, chosen.entailment, "cls", "")
            members.append({"backbone": chosen.entailment, "hypothesis": None})
        self.note(mix={"reason": chosen.reason, "descriptions": descriptions, "members": members})

    def _may_tune(self, data: DataModule) -> bool:
        if self.hparams["tune"] == "auto":
            return len(data.split("train")) + len(data.split("val")) >= _TEXTS_TO_TUNE
        return bool(self.hparams["tune"])

    def _set_others(self, members: list[Member]) -> None:
        """They are frozen, and their weights are stored under `others`."""
        del self.members[1:], self.others[:]
        for place, member in enumerate(members):
            head = member.head
            if isinstance(head, nn.Identity):
                head = linear_kind(member.encoder.pooling)(member.encoder.hidden_size, self.num_classes)
            self.others.append(nn.ModuleDict({"encoder": member.encoder, "head": head}))
            self.members.append(replace(member, head=head, place=f"others.{place}."))
        self.others.requires_grad_(False).eval()

    def _choose_hypothesis(self, split: Split) -> None:
        """Of the sentences that the labels suggest, the one whose answers follow the labels most closely."""
        mix: Any = self.record.mix
        entry, member = mix["members"][-1], self.members[-1]
        if entry.get("hypothesis", "") is not None or self.record.uses_pairs:
            return
        candidates = meanings.hypotheses(mix["descriptions"], self.labels)
        asked = min(max(len(split) // 16, _FEWEST_TO_ASK), _MOST_TO_ASK)
        rows = torch.randperm(len(split), generator=torch.Generator().manual_seed(self.seed))[:asked]
        texts = Texts([split.examples[row].text[:_CHARACTERS_TO_ASK] for row in rows.tolist()])

        def asking(hypothesis: str) -> Member:
            return replace(member, tokenizer=member.tokenizer.with_hypothesis(hypothesis))

        def fit_of(hypothesis: str) -> float:
            return mixing.explained_share(
                vectors_of(asking(hypothesis), texts), self.task.indicators(split.labels[rows])
            )

        best = candidates[0] if len(candidates) == 1 else max(candidates, key=fit_of)
        entry["hypothesis"] = self.trainer.strategy.broadcast(best)
        self.members[-1] = asking(entry["hypothesis"])
        log.info(printable(f"The entailment model is asked of each text: \u201c{entry['hypothesis']}\u201d"))

    def _fit_members(
        self, texts: Texts, blank: Probe, folds: Tensor
    ) -> tuple[list[Tensor], list[mixing.Fitted]]:
        mix: Any = self.record.mix
        phrases = None if self.record.uses_pairs else meanings.meanings(mix["descriptions"], self.labels)
        kept: list[tuple[Member, dict[str, Any], Tensor, mixing.Fitted]] = []
        for member, entry in zip((self.first_member(), *self.members[1:]), mix["members"], strict=True):
            probe = replace(blank, vectors=vectors_of(member, texts, f"Reading with {entry['backbone']}"))
            if member.is_sentence_encoder and "hypothesis" in mix["members"][-1]:
                probe = replace(probe, freedom=_BESIDE_ENTAILMENT)
            meant = vectors_of(member, Texts(phrases)) if phrases and member.is_sentence_encoder else None
            head = mixing.fitted(probe, folds, meant)
            if self.trainer.strategy.broadcast(
                bool(kept) and mixing.is_clearly_worse(head, kept[0][3], probe)
            ):
                log.info(f"Leaving out {entry['backbone']}, which is clearly worse here.")
                continue
            member.head.load_state_dict({"weight": head.weight, "bias": head.bias})
            kept.append((member, entry | {"f1": head.f1}, probe.vectors, head))
        members, entries, vectors, heads = map(list, zip(*kept, strict=True))
        self._set_others(members[1:])
        self.note(mix=mix | {"members": entries})
        return vectors, heads

    def _encoded(self, texts: Texts) -> Tensor:
        parts = []
        for member in (self.first_member(), *self.members[1:]):
            vectors, head = vectors_of(member, texts), member.head.state_dict()
            parts += [functional.linear(vectors, head["weight"].cpu(), head["bias"].cpu()).float(), vectors]
        return torch.cat(parts, dim=1)
