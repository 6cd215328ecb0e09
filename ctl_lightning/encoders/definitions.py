"""Edits to a `tokenizer.json`. What is written there travels with checkpoints and exports."""

import json
from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer as Backend

# An erased cue leaves a space: beside another, a line break, a bracket or a mark, or at an end of the text.
_GAPS = ((" {2,}", " "), (r"(?<=[\n\r\t(\[]) | (?=[\n\r\t)\].,!?;:])", ""), (r"\A | \z", ""))
# Of a template: a token, its id and its type. A text's place is `$A` or `$B`, with no id.
_Part = tuple[str, int | None, int]


def erases(definition: str) -> bool:
    return json.dumps(_GAPS[-1][0]) in definition


def with_erasures(text: str, erasures: Sequence[tuple[str, str]]) -> str:
    """The normalizer first applies these (expression, replacement) pairs, in place of any earlier ones."""
    definition = json.loads(text)
    if erases(text):
        definition["normalizer"] = definition["normalizer"]["normalizers"][-1]
    if erasures:
        # Byte-level vocabularies spell spaces, so the gap that a cue leaves would give it away.
        steps = [
            {"type": "Replace", "pattern": {"Regex": old}, "content": new} for old, new in [*erasures, *_GAPS]
        ]
        own = definition["normalizer"] or {"type": "Sequence", "normalizers": []}
        definition["normalizer"] = {"type": "Sequence", "normalizers": [*steps, own]}
        for token in definition["added_tokens"]:  # one that a rewrite puts in must be found afterwards
            token["normalized"] |= any(token["content"] == new for _, new in erasures)
        _mend_added_tokens(definition)
    return json.dumps(definition)


def with_prefix(text: str, prefix: str) -> str:
    """The prefix's tokens join the special ones, and so stand before every text and window."""
    backend = Backend.from_str(text)
    words = backend.encode(prefix.strip(), add_special_tokens=False)
    templates = _templates(backend)
    for parts in templates.values():
        place = [name for name, _, _ in parts].index("$A")
        parts[place:place] = _fixed(words, parts[place][2])
    return _with_templates(text, templates)


def with_hypothesis(text: str, hypothesis: str) -> str:
    """Likewise, every text and window becomes the first of a pair, and this sentence the second."""
    backend = Backend.from_str(with_erasures(text, []))
    parts = _templates(backend)["pair"]
    place = [name for name, _, _ in parts].index("$B")
    words = _fixed(backend.encode(hypothesis, add_special_tokens=False), parts[place][2])
    return _with_templates(text, {"single": [*parts[:place], *words, *parts[place + 1 :]], "pair": parts})


def _templates(backend: Backend) -> dict[str, list[_Part]]:
    templates: dict[str, list[_Part]] = {}
    for name, sample in (("single", backend.encode("a")), ("pair", backend.encode("a", "a"))):
        parts = templates[name] = []
        columns = sample.tokens, sample.ids, sample.type_ids, sample.sequence_ids
        for token, number, type_id, side in zip(*columns, strict=True):
            if side is None:
                parts.append((token, number, type_id))
            elif (f"${'AB'[side]}", None, type_id) not in parts:
                parts.append((f"${'AB'[side]}", None, type_id))
    return templates


def _fixed(words: Any, type_id: int) -> list[_Part]:
    return [(token, number, type_id) for token, number in zip(words.tokens, words.ids, strict=True)]


def _with_templates(text: str, templates: dict[str, list[_Part]]) -> str:
    processor: dict[str, Any] = {"type": "TemplateProcessing", "single": [], "pair": [], "special_tokens": {}}
    for name, parts in templates.items():
        for token, number, type_id in parts:
            if number is None:
                processor[name].append({"Sequence": {"id": token[1], "type_id": type_id}})
            else:
                processor[name].append({"SpecialToken": {"id": token, "type_id": type_id}})
                processor["special_tokens"][token] = {"id": token, "ids": [number], "tokens": [token]}
    return json.dumps(json.loads(text) | {"post_processor": processor})


def _mend_added_tokens(definition: dict[str, Any]) -> None:
    """An added token is matched in its normalized spelling, and an empty one would match between all characters."""
    erasing: dict[str, Any] = definition | {"added_tokens": []}
    normalize = Backend.from_str(json.dumps(erasing)).normalizer.normalize_str
    vocabulary = definition["model"]["vocab"]
    spelled = set(vocabulary if isinstance(vocabulary, dict) else (piece for piece, _ in vocabulary))
    for token in list(definition["added_tokens"]):
        if not token["normalized"] or normalize(token["content"]).strip(" \u2581"):
            continue
        if token["content"].isspace():  # ModernBERT's runs of spaces
            token["normalized"] = False
        elif token["content"] in spelled:  # the cue itself, which must reach the normalizer
            definition["added_tokens"].remove(token)
        else:  # likewise, but the later tokens must keep their ids
            token |= {"content": f"<erased {token['id']}>", "normalized": False}
