"""The record that readers, simulators and datamodules pass around."""

from typing import NamedTuple


class Example(NamedTuple):
    """One labelled text.

    Attributes:
        text: The text, or the first text of a pair.
        label: The class, as the user wrote it.
        pair: The second text of a pair.
        group: What the example belongs to besides its class: a site, an author, a planted cue.
        cue: The string that a simulator planted in the text.
    """

    text: str
    label: str
    pair: str | None = None
    group: str | None = None
    cue: str | None = None
