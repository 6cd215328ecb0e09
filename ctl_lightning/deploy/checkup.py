"""What `monitor` found, in sentences, as JSON and as a page."""

from copy import deepcopy
from pathlib import Path
from typing import Any

from ctl_lightning.core.console import printable
from ctl_lightning.core.files import atomic_folder, check_output_folder, write_json, write_text
from ctl_lightning.core.pages import page
from ctl_lightning.core.phrases import counted, listed, quoted
from ctl_lightning.deploy import changes

FORMAT = 2
# A smaller fall from the validation accuracy is within what choosing a checkpoint flatters it by.
_NOTABLE = 0.03
# An interval this wide says too little to reassure.
_VAGUE = 0.2
_GROUPS_SAID = 3


class Checkup:
    """Whether a model still works on a batch of texts. `print` gives the answer, and `save` the page."""

    def __init__(self, content: dict[str, Any]) -> None:
        self._content = content

    @property
    def accuracy(self) -> dict[str, float]:
        """The `estimate`, the `low` and `high` ends of its 95% interval, and the accuracy on `validation`."""
        return dict(self._content["accuracy"])

    @property
    def has_drifted(self) -> bool:
        """Whether the texts have changed in a way that the estimate cannot see through."""
        return bool(self._content["drift"]["found"])

    def failure(self, min_accuracy: float) -> str | None:
        """Why the accuracy is not shown to be at least this, and what would settle it. `None` if it is shown."""
        own, cure = (
            self.accuracy,
            "Label some of the rows, such as the wanted ones in to-label.csv, and run this again.",
        )
        if own["high"] < min_accuracy:
            return f"The estimated accuracy, {own['estimate']:.1%}, is under {min_accuracy:.1%}."
        if not self._content["has_basis"]:
            why = (
                "the texts have drifted"
                if self.has_drifted
                else "the model may lean on a shortcut that has changed"
            )
            return f"Nothing vouches for the estimate, since {why}. {cure}"
        if own["low"] < min_accuracy:
            return (
                f"The accuracy may be as low as {own['low']:.1%}, which is under {min_accuracy:.1%}. {cure}"
            )
        return None

    def to_dict(self) -> dict[str, Any]:
        """The content of `monitor.json`."""
        return deepcopy(self._content)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write `monitor.html` and `monitor.json`."""
        check_output_folder(Path(folder), overwrite)
        verdict, sentences = self._told()
        html = "".join(page("deploy/monitor", verdict=verdict, sentences=sentences, **self._content))
        with atomic_folder(Path(folder)) as scratch:
            write_text(scratch / "monitor.html", html)
            write_json(scratch / "monitor.json", self._content)

    def __repr__(self) -> str:
        return "\n\n".join(["\n".join(map(printable, self._told()[1])), *changes.tables(self._content)])

    def _told(self) -> tuple[str, list[str]]:
        content, own = self._content, self._content["accuracy"]
        judge, before = content["judge"], own["validation"]
        verdict, answer = self._verdict()
        is_exact = content["labelled"] == content["read"]
        figure = f"about {own['estimate']:.0%} ({own['low']:.0%} to {own['high']:.0%})"
        which = "this text" if content["rows"] == 1 else f"these {content['rows']:,} texts"
        sentences = [
            f"{answer}: its accuracy on {which} is "
            + (f"{own['estimate']:.0%}" if is_exact else figure)
            + ("." if before is None else f", and was {before:.0%} on validation.")
        ]
        for state, told in (("reversed", "Reversed"), ("gone", "No longer tied to the label")):
            if names := [quoted(each["name"]) for each in content["shortcuts"] if each["state"] == state]:
                sentences.append(f"{told}: {listed(names)}.")
        if self.has_drifted:
            sentences.append(f"The texts have drifted: {changes.drift_told(content['drift'])}.")
        for group in content["unfamiliar"][:_GROUPS_SAID]:
            sentences.append(
                f"Unfamiliar, {group['share']:.0%} of the texts: such as {quoted(group['examples'][0])}."
            )
        if content["new_labels"]:
            lacking = listed([*map(quoted, content["new_labels"])])
            sentences.append(f"The model lacks these labels, so their texts count as wrong: {lacking}.")
        if content["labelled"]:
            sentences.append(f"The figure uses the labels of {counted(content['labelled'], 'text')}.")
        elif self.has_drifted:
            sentences.append(
                "The estimate cannot see through such a change, so its interval is widened. Labels would narrow it."
            )
        if not (judge["knows_shortcuts"] or is_exact):
            sentences.append(
                "If the model leans on a shortcut that has changed, this figure misses it. To see through that, "
                "give a Deconfound run on the same data as the reference."
            )
        if judge["is_rough"] and not is_exact:
            sentences.append("No texts were kept from the model that judges, so the estimate is rough.")
        return verdict, sentences

    def _verdict(self) -> tuple[str, str]:
        """A colour of the style sheet, and the answer."""
        own = self._content["accuracy"]
        if own["validation"] is None:
            return "unsure", "The model's run is too old to compare with"
        sizes = 1 / self._content["read"] + 1 / self._content["validated_on"]
        luck = 2 * (own["validation"] * (1 - own["validation"]) * sizes) ** 0.5
        if own["high"] < own["validation"] and own["estimate"] < own["validation"] - max(_NOTABLE, luck):
            return "shortcut", "The model no longer works as it did"
        is_unseen = self.has_drifted and not self._content["labelled"]
        if is_unseen or (own["high"] - own["low"] > _VAGUE and own["low"] < own["validation"]):
            return "unsure", "It is not certain that the model still works"
        if own["estimate"] < own["validation"] - _NOTABLE:
            return "unsure", "The model may have lost some accuracy"
        can_tell = self._content["has_basis"]
        return "content", "The model still works" if can_tell else "The model seems to work"
