"""Each method's colour, marker and line. Any two differ in more than colour."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import cycle
from typing import Any, NamedTuple

Dashes = tuple[float, ...]
_SOLID: Dashes = ()
_DOTTED: Dashes = (1, 1.4)
_DASH_DOT: Dashes = (5, 1.4, 1, 1.4)
_SHORT: Dashes = (2.6, 1.2)
# Markers of one size do not look it.
_MARKER_SCALE = {"*": 1.5, "D": 0.85, "s": 0.9, "P": 1.15, "X": 1.15, "p": 1.15, "h": 1.1}


class Look(NamedTuple):
    """How a method is drawn."""

    colour: str
    marker: str
    dashes: Dashes
    is_hollow: bool = False

    def point(self, size: float) -> dict[str, Any]:
        """matplotlib's arguments for markers alone."""
        return {
            "color": self.colour,
            "marker": self.marker,
            "markersize": size * _MARKER_SCALE.get(self.marker, 1),
            "markerfacecolor": "white" if self.is_hollow else self.colour,
            "markeredgewidth": 0.8,
            "linestyle": "",
        }

    def line(self) -> dict[str, Any]:
        """Those for a line. Solid lines are the main methods', and lie on top."""
        if self.dashes:
            return self.point(4.2) | {"linestyle": (0, self.dashes), "linewidth": 1.1, "zorder": 3}
        return self.point(4.6) | {"linestyle": "-", "linewidth": 1.6, "zorder": 4}


CEILING = Look("#707070", "o", (6, 3), is_hollow=True)
# Colours from Okabe and Ito's and Paul Tol's schemes for colour blindness. Only the main three are solid.
_REGISTERED = {
    "sft": Look("#D55E00", "o", _SOLID),
    "ctl": Look("#0072B2", "s", _SOLID),
    "deconfound": Look("#009E73", "D", _SOLID),
    "sft0": Look("#E69F00", "X", _DOTTED),
    "swa": Look("#CC79A7", "^", _DOTTED),
    "wise": Look("#882255", "v", _DOTTED),
    "ctln": Look("#56B4E9", "<", _DASH_DOT),
    "ctlc": Look("#332288", ">", _DASH_DOT),
    "ctlphi": Look("#AA4499", "P", _DASH_DOT),
    "groupdro": Look("#999933", "p", _SHORT),
    "jtt": Look("#000000", "*", _SHORT),
    "dfr": Look("#117733", "d", _SHORT),
    "mmd": Look("#994F00", "h", _SHORT),
    "poe": Look("#44AA99", "H", _DOTTED),
}
# The three lengths share no factor, so no look comes round again soon.
_SPARE_COLOURS = (
    *("#EE3377", "#DDAA33", "#222255", "#33BBEE", "#663333", "#6F4C9B"),
    *("#225555", "#EE8866", "#6699CC", "#666633", "#BB5566"),
)
_SPARE_MARKERS = "s^Dvp<>"
_SPARE_DASHES = (_SHORT, _DOTTED, _DASH_DOT)


def is_ceiling(method: str) -> bool:
    """A method of this name shows what could be reached, and is nobody's rival."""
    return method.lower() == "ceiling"


def looks_of(classes: Mapping[str, str]) -> dict[str, Look]:
    """From each method's name to its class's. A variant of a class gets a hollow marker and a spare colour."""
    looks = {method: CEILING for method in classes if is_ceiling(method)}
    free = dict(_REGISTERED)
    for method in classes:
        if _key(method) in free:
            looks[method] = free.pop(_key(method))
    uses = Counter(_key(name) for method, name in classes.items() if method not in looks)
    spares = map(Look, cycle(_SPARE_COLOURS), cycle(_SPARE_MARKERS), cycle(_SPARE_DASHES), cycle([True]))
    for method, name in classes.items():
        if method not in looks:
            is_the_class = uses[_key(name)] == 1 and _key(name) in free
            looks[method] = free.pop(_key(name)) if is_the_class else next(spares)
    return looks


def _key(name: str) -> str:
    """`CTL-Phi`, `CTLPhi` and the paper's spelling in Greek are one name."""
    return re.sub("[ _-]", "", name.lower().replace("\N{GREEK SMALL LETTER PHI}", "phi"))
