"""What a cell of labels says, one spelling for each class, and the refusal of what is no class."""

import ast
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import Example, LabelSet, has_several_labels, label_counts
from ctl_lightning.core.phrases import counted, listed, quoted
from ctl_lightning.tables.cells import alone, as_number, as_text

UNLABELLED = "-1"
SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
# 1.0, 1,0 and 1e+00, but neither 007 nor 1,000, which say more than their value does.
_FLOAT = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.0*|,00?|(\.\d+)?[eE][+-]\d\d?|\.\d+[eE]\d\d?|[eE]00?)")
_DECIMAL = re.compile(r"-?\d+,(0+|50?|[27]5)")
_LIST = re.compile(r"""[\[({]\s*(['"]).*\1\s*,?\s*(['"]).+\2\s*[\])}]""")
Names = tuple[str, ...]
FLAGS = dict.fromkeys(("1", "true", "yes", "x"), True) | dict.fromkeys(("0", "false", "no"), False)
_NUMERALS = re.compile(r"[\[(]\s*((-?\d[\d.e+-]*+|True|False|None|nan)[\s,]*+)+[\])]")


def written(cell: Any) -> Any:
    """The list or mapping that a string spells as JSON, Python or NumPy writes it; any other cell as it is."""
    if not isinstance(cell, str) or not cell.startswith(("[", "(", "{")) or len(cell) > 20_000:
        return cell
    bare = re.sub(r"np\.\w+\((.*?)\)", r"\1", cell)
    if _NUMERALS.fullmatch(bare) and bare[0] + bare[-1] in ("[]", "()") and re.search(r"[\s\[,]", bare):
        return bare[1:-1].replace(",", " ").split()
    # NumPy writes no commas, and Python would take its two strings for one.
    for parse, spelled in ((json.loads, cell), (ast.literal_eval, re.sub(r"'\s+'", "', '", bare))):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = parse(spelled)
            if isinstance(value, list | tuple | set | dict):
                return value if isinstance(value, dict) else list(value)
    return cell


def frozen(cell: Any) -> Names | frozenset[tuple[str, str]] | None:
    """A list or a mapping of plain values, in a form that can be counted. None for any other cell."""
    if isinstance(cell, list) and not any(isinstance(item, list | dict) for item in cell):
        return tuple(map(as_text, cell))
    if isinstance(cell, dict) and not any(isinstance(item, list | dict) for item in cell.values()):
        return frozenset((as_text(name), as_text(value)) for name, value in cell.items())
    return None


def are_vectors(lists: Collection[Names]) -> bool:
    """Whether distinct lists hold a number for each label, and not the labels' own numbers."""
    values = {class_key(value) for own in lists for value in own}
    if any(as_number(value) is None for value in values - {"true", "false", "", "none", "nan"}):
        return False
    widths, repeating = set(map(len, lists)), sum(len(set(own)) < len(own) for own in lists)
    are_ids = all(map(str.isdecimal, values)) and values != {"0", "1"} and not repeating
    return repeating > len(lists) / 2 or (len(widths) == 1 and max(widths) > 1 and not are_ids)


def meanings(cells: Mapping[Any, str], separator: str | None, is_several: bool) -> dict[Any, Any]:
    """Each cell's label; or its `Names`, if any has several; or None. `cells` has their places, for messages."""
    said = {cell: _parsed(cell, separator) for cell in cells}
    lists = {cell: own for cell, own in said.items() if isinstance(own, tuple)}
    ticks = {cell: dict(own) for cell, own in said.items() if isinstance(own, frozenset)}
    if are_vectors(lists.values()):
        ticks |= {cell: {str(at): v or "null" for at, v in enumerate(own)} for cell, own in lists.items()}
    ticked = _ticked(ticks, cells)
    is_several |= () in ticked.values() or any(own and own[1:] for own in (*lists.values(), *ticked.values()))
    found = {cell: own and tuple(filter(None, own)) for cell, own in (said | ticked).items()}
    return found if is_several else {cell: next(iter(own or ()), None) for cell, own in found.items()}


def _parsed(cell: Any, separator: str | None) -> Any:
    several = frozen(written(cell))
    if several is not None or not isinstance(cell, str):
        return cell if several is None else several
    if cell in SPREADSHEET_ERRORS or not (cell or separator):
        return None
    return tuple(filter(None, map(as_text, cell.split(separator)))) if separator else (cell,)


def _ticked(ticks: dict[Any, dict[str, str]], places: Mapping[Any, str]) -> dict[Any, Names | None]:
    """A blank means no only where no cell says no. Elsewhere it was not judged, which training cannot express."""
    every = sorted({name for own in ticks.values() for name in own})
    says_no = any(FLAGS.get(class_key(value)) is False for own in ticks.values() for value in own.values())
    found: dict[Any, Names | None] = dict.fromkeys(ticks)
    for cell, own in ticks.items():
        if any(own.values()) or (own and not says_no):
            for name in every:
                if class_key(own.get(name)) not in FLAGS and (own.get(name) or says_no):
                    fault = f"the label {name!r} has {own.get(name) or ''!r:.40}, which is neither 0 nor 1"
                    raise UserError(f"{places[cell]}: {fault}. Judge it, or remove the row.")
            found[cell] = tuple(name for name in own if FLAGS.get(class_key(own[name])))
    return found


def class_key(label: Any) -> str:
    """Equal for labels that differ only by case, by spaces, or as 1 differs from 1.0."""
    return " ".join(_whole(unicodedata.normalize("NFKC", as_text(alone(label)))).casefold().split())


def unify(counts: Counter[str], known: Iterable[str] = ()) -> tuple[dict[str, str], list[str]]:
    """(the spelling to use for each label, notes). A `known` spelling wins, then the most common."""
    has_fractions = any(not (as_number(label) or 0.0).is_integer() for label in counts)
    spellings = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spellings[class_key(label)].append(label)
    preferred = {class_key(label): label for label in known}
    chosen, merged = {}, []
    for key, labels in spellings.items():
        spelling = preferred.get(key, labels[0] if has_fractions else _whole(labels[0]))
        chosen.update(dict.fromkeys(labels, spelling))
        merged += [f"{own!r:.40} as {spelling!r:.40}" for own in labels if _whole(own) != _whole(spelling)]
    return chosen, [f"Some values differ only by case or spaces. Read {listed(merged)}."] if merged else []


def check_classes(examples: list[Example], column: str) -> list[str]:
    """Refuses joined labels, scores, ids and free text, and gives notes. `column` is for the message."""
    counts = label_counts(examples)
    joined = not has_several_labels(examples[:1]) and several_labels(counts)
    require(
        not joined,
        f"{column} holds several labels in a cell, such as {joined!r:.40}. Set label_separator to the mark "
        "between them; or, if each combination is a class, give it a name of its own.",
    )
    rows, values = counts.total(), [number for number in map(as_number, counts) if number is not None]
    is_numeric = len(values) >= 0.9 * len(counts)
    found = f"{len(counts):,} different values in {rows:,} rows, such as {listed([*map(quoted, counts)][:3])}"
    if is_numeric and not all(value.is_integer() for value in values):
        most = 10 if all(-1 <= value <= 1 for value in values) else 20  # half stars are classes
        are_few = len(counts) <= most and (rows <= 5 or len(counts) <= rows * 0.75)
        require(are_few, f"{column} holds scores, not classes: {found}. Round them, or set label_column.")
    repeat = rows < 10 or len(counts) <= rows * (0.5 if is_numeric and rows >= 50 else 0.9)
    require(repeat, f"{column} holds ids or free text, not classes: {found}. Set label_column to another.")
    lone = [quoted(label) for label, count in counts.items() if count == 1 and len(examples) >= 20]
    sizes = Counter(min(len(e.label.names), 2) for e in examples if isinstance(e.label, LabelSet))
    notes = {
        "Every row has the same label, and training needs two classes.": len(counts) == 1 and not sizes[0],
        f"Only one row has the label {listed(lone, 5)}.": lone,  # most often a typing slip
        f"Read {counted(sizes[0], 'row')} as having no label. Remove any that are unlabelled.": sizes[0],
        f"Several labels stand in only {counted(sizes[2], 'row')}.": 0 < sizes[2] < len(examples) / 20,
    }
    return list(filter(notes.get, notes))


def several_labels(labels: Collection[str]) -> str | None:
    """A cell that joins labels. In a class such as 'Food, drink' or 'food#price', the parts do not move about."""
    for label in filter(_LIST.fullmatch, labels):
        return label
    for mark in ",;|#+/& ":
        parts = {label: list(map(str.strip, class_key(label).strip("[]").split(mark))) for label in labels}
        joined = {label: own for label, own in parts.items() if len(set(own)) > 1}
        if all(_DECIMAL.fullmatch(label) for label in joined):
            continue
        orders = Counter(frozenset(own) for own in set(map(tuple, joined.values())))
        leading = {own[0] for own in parts.values()}
        for label, own in joined.items():
            if orders[frozenset(own)] > 1 or (mark in ",;|#" and leading.issuperset(own)):
                return label
    return None


def _whole(label: str) -> str:
    number = as_number(label) if _FLOAT.fullmatch(label) else None
    return str(int(number)) if number is not None and number.is_integer() else label
