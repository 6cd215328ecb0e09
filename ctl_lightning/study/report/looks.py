"""Each method's colour, marker and line. Any two differ in more than colour."""

from collections import Counter
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from ctl_lightning.study.report.study import is_ceiling

Dashes = tuple[float, ...]
_SOLID: Dashes = ()
_DOTTED: Dashes = (1, 1.4)
_DASH_DOT: Dashes = (5, 1.4, 1, 1.4)
_SHORT: Dashes = (2.6, 1.2)


class Look(NamedTuple):
    colour: str
    marker: str
    dashes: Dashes
    is_hollow: bool = False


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


def looks_of(classes: Mapping[str, str]) -> dict[str, Look]:
    """From each method's name to its class's. A variant of a class gets a hollow marker and a spare colour."""
    looks = {method: CEILING for method in classes if is_ceiling(method)}
    free = dict(_REGISTERED)
    for method in classes:
        if _key(method) in free:
            looks[method] = free.pop(_key(method))
    uses = Counter(_key(name) for method, name in classes.items() if method not in looks)
    spares = count()
    for method, name in classes.items():
        if method not in looks:
            is_the_class = uses[_key(name)] == 1 and _key(name) in free
            looks[method] = free.pop(_key(name)) if is_the_class else _spare(next(spares))
    return looks


def _spare(index: int) -> Look:
    return Look(
        _SPARE_COLOURS[index % len(_SPARE_COLOURS)],
        _SPARE_MARKERS[index % len(_SPARE_MARKERS)],
        _SPARE_DASHES[index % len(_SPARE_DASHES)],
        is_hollow=True,
    )


def _key(name: str) -> str:
    """`CTL-Phi`, `CTLPhi` and the paper's spelling in Greek are one name."""
    return "".join(
        char for char in name.lower().replace("\N{GREEK SMALL LETTER PHI}", "phi") if char not in " -_"
    )
