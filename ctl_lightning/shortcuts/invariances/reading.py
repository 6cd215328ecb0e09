"""From what a user names, lists or writes in a file, to word sets."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.core.versions import check_format
from ctl_lightning.shortcuts.invariances.word_set import WordSet, other_number
from ctl_lightning.shortcuts.lists import STRUCTURED, delimited_rows, read_lines, structured
from ctl_lightning.shortcuts.patterns import fold
from ctl_lightning.tables.cells import as_text

FORMAT = 1
BUILT_IN = ("identity", "gender", "names")
MOST_WORDS, LONGEST_WORD = 20_000, 100
_HEADER = (
    "# The words that this run treats alike. To change them, edit a copy and give it as `invariances`.\n"
)
_LISTS, _SWITCHES = ("words", "nouns", "of_people", "unlike"), ("exact", "mention_counts")
# A shorter list is not taken for an edited copy of a built-in one.
_LEAST_SHARED = 10

#: Built-in names, files and lists of words; one of those alone; or names with their sets.
Invariances = str | Path | Iterable[str | Path | Sequence[str]] | Mapping[str, Any]


def read_invariances(source: Invariances) -> list[WordSet]:
    sets = _from_file(source) if isinstance(source, str | Path) else _from_entries(source, "")
    require(sets, "There are no invariances. Give identity, gender, names, or sets such as [Anna, Maria].")
    words = sum(len(own.members) for own in sets)
    require(words <= MOST_WORDS, f"The invariances have {words:,} words, and the limit is {MOST_WORDS:,}.")
    return list(dict.fromkeys(sets))


@cache
def built_in(name: str) -> tuple[WordSet, ...]:
    parts = yaml.safe_load((Path(__file__).with_name("sets") / f"{name}.yaml").read_text(encoding="utf-8"))
    return tuple(_word_set(name, part, "") for part in parts.values())


def invariances_text(records: Sequence[dict[str, Any]]) -> str:
    """A file that gives a run's sets again, with nothing more added."""
    names, content = [record["name"] for record in records], dict[str, Any](format=FORMAT)
    for number, (name, record) in enumerate(zip(names, records, strict=True), 1):
        own = {
            key: record[key] for key in ("stand_in", "mention_counts", "words", "of_people") if record[key]
        }
        content[f"{name} {number}" if names.count(name) > 1 or name in content else name] = {
            "exact": True,
            **own,
        }
    return _HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _from_file(given: str | Path) -> list[WordSet]:
    """Or from built-in names, which a command line may give as `[identity, gender]`."""
    names = [name.strip(" '\"").lower() for name in str(given).strip("[] ").split(",")]
    path = Path(os.path.expanduser(given))  # noqa: PTH111
    is_file = os.path.isfile(path)  # noqa: PTH113
    if set(names) <= set(BUILT_IN) and not is_file:
        return [own for name in names for own in built_in(name)]
    unknown = next((name for name in names if name not in BUILT_IN), "")
    require(
        is_file,
        f"{quoted(str(given), 200)} is not a file of invariances, nor a built-in set.{did_you_mean(unknown, BUILT_IN)} "
        f"Those are {', '.join(BUILT_IN)}. A set of your own is a list in the list: [[Anna, Maria]].",
    )
    lines = read_lines(path, "invariances")
    entries = structured(path, lines) if path.suffix.lower() in STRUCTURED else delimited_rows(lines, path)
    if isinstance(entries, dict) and str(entries.get("format")).isdecimal():
        check_format(int(entries.pop("format")), FORMAT, path)
    sets = _from_entries(entries, f"{path}: ")
    require(sets, f"{path}: There are no invariances. Give one set a line, such as: Anna, Maria, Fatima")
    return sets


def _from_entries(entries: Any, where: str) -> list[WordSet]:
    require(
        isinstance(entries, Iterable),
        f"invariances must name {', '.join(BUILT_IN)} or a file, or list sets of words; not {entries!r}.",
    )
    sets: list[WordSet] = []
    for name, entry in entries.items() if isinstance(entries, Mapping) else ((None, e) for e in entries):
        words = [entry] if isinstance(entry, str) else entry if isinstance(entry, list) else []
        spelled = [word.strip().lower() for word in map(str, words) if word.strip()]
        if spelled and set(spelled) <= set(BUILT_IN):
            sets += [own for name in spelled for own in built_in(name)]
        elif isinstance(entry, str | Path) and not where:
            sets += _from_file(entry)
        else:
            own = _word_set(name, entry, where)
            sets.append(own if isinstance(entry, Mapping) else _like_built_in(own))
    return sets


def _word_set(name: str | None, entry: Any, where: str) -> WordSet:
    given = dict(entry) if isinstance(entry, Mapping) else {"words": entry}
    keys = (*_LISTS, *_SWITCHES, "stand_in")
    for key in given:
        require(
            key in keys,
            f"{where}A set has no key {quoted(str(key))}.{did_you_mean(str(key), keys)} It takes {', '.join(keys)}.",
        )
    words, nouns, of_people, unlike = (_words(given.get(key, []), where) for key in _LISTS)
    words += tuple(form for noun in nouns for form in (noun, *other_number(noun)[:1]))
    require(
        words and len(words + of_people) > 1,
        f"{where}The set {quoted(', '.join(words))} has nothing to swap. Give two or more different "
        "words, with commas between them.",
    )
    switches = {key: str(given.get(key, False)).lower() for key in _SWITCHES}
    for key, value in switches.items():
        require(value in ("true", "false"), f"{where}{key} must be true or false, not {quoted(value)}.")
    (stand_in,) = _words([given.get("stand_in", "")], where) or words[:1]
    return WordSet(
        str(name or listed(list(words), 3)),
        words,
        stand_in,
        of_people,
        unlike,
        exact=switches["exact"] == "true",
        mention_counts=switches["mention_counts"] == "true",
    )


def _words(given: Any, where: str) -> tuple[str, ...]:
    require(
        isinstance(given, list | tuple | set) and all(isinstance(word, str) for word in given),
        f"{where}An invariance is a list of words, such as [Anna, Maria]; not {quoted(str(given))}.",
    )
    words = [" ".join(as_text(word).split()) for word in (sorted(given) if isinstance(given, set) else given)]
    for word in words:
        require(
            len(word) <= LONGEST_WORD,
            f"{where}{quoted(word)} has over {LONGEST_WORD} characters. Put commas between words.",
        )
    return tuple({fold(word): word for word in words if word}.values())


def _like_built_in(own: WordSet) -> WordSet:
    """A plain list that is mostly a built-in one is an edited copy, and keeps that one's settings."""
    for model in (part for name in BUILT_IN for part in built_in(name)):
        shared = {*map(fold, own.words)} & {form for word in model.members for form in (word, f"{word}s")}
        of_people = tuple(word for word in own.words if fold(word) in model.of_people)
        words = tuple(word for word in own.words if word not in of_people)
        if len(shared) >= max(_LEAST_SHARED, len(own.words) / 2) and words:
            return replace(model, name=own.name, words=words, of_people=of_people)
    return own
