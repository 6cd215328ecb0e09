"""Guesses the encoding of text that is not Unicode."""

import re
from collections import Counter

# What spreadsheets write, most common first. A longer list only adds wrong answers.
_WESTERN = ("cp1252", "mac_roman", "cp850")
_LATIN = ("cp1252", "cp1250", "mac_roman", "cp1254", "cp1257", "cp850")
_OTHER = (
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
    "cp950",
    "euc_jp",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "koi8_r",
    "cp866",
)
_WESTERN_ALPHABETS = ("àâçéèêëîïôœùûü", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åäöæøé")
_OTHER_ALPHABETS = (
    "ąćęłńóśźż",
    "áäčďéěíĺľňóôřšťúůýž",
    "áéíóöőúüű",
    "ăâîşţ",
    "čćđšž",
    "âçğıöşü",
    "āčēģīķļņšūž",
    "ąčęėįšųūž",
    "áðéíóúýþæö",
)
_MARKS = "\xa0‘’´“”„–—…"  # noqa: RUF001
_SIGNS = "«»¡¿€£¢°§©®™•½¼×"  # noqa: RUF001


def guess_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # In the Latin script accents stand alone; in the others, whole words are beyond ASCII.
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}|(?:[\x80-\xff][\x40-\x7e]){3,}", sample)))
    if in_runs > len(re.findall(rb"[\x80-\xff]", sample)) / 2:
        best = from_bytes(sample, cp_isolation=[*_OTHER, "cp1252"], preemptive_behaviour=False).best()
        if best is not None:
            return best.encoding
    # The library cannot tell the Latin code pages apart: it reads a lone crêpe as Polish.
    fits = {encoding: _fit(sample.decode(encoding, "replace"), encoding) for encoding in _LATIN}
    enough = max(0.9, max(fits.values()) - 0.03)
    return next((encoding for encoding in _LATIN if fits[encoding] >= enough), "cp1252")


def _fit(text: str, encoding: str) -> float:
    """The share of the characters beyond ASCII that one language would write where they stand."""
    letters: Counter[str] = Counter()
    total = marks = 0
    for before, character, after in zip(f" {text}", text, f"{text[1:]} ", strict=False):
        if not character.isascii():
            total += 1
            in_word = before.isalpha() and after.isalpha()
            marks += character in _MARKS or (character in _SIGNS and not in_word)
            if (before.isalpha() or after.isalpha() or character in "àèé") and not (
                character.isupper() and before.islower()
            ):
                letters[character.lower()] += 1
    alphabets = [*_WESTERN_ALPHABETS, *_OTHER_ALPHABETS]
    if encoding in _WESTERN and total < len(text) / 40:
        alphabets.append("".join(_WESTERN_ALPHABETS))  # English, with words from several languages
    in_one = max(sum(letters[letter] for letter in set(alphabet)) for alphabet in alphabets)
    return (marks + in_one) / max(total, 1)
