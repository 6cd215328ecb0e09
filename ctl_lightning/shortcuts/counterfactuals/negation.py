"""Taking a negation out of an English sentence, and putting one in."""

import regex

_VERBS = "do|did|does|is|was|were|are|could|would|should|has|have|had"
_NEGATION = regex.compile(
    rf"(?i)\b(?:(?P<verb>{_VERBS})n['\u2019]?t\b|(?P<odd>ca|wo)n['\u2019]t\b|(?P<odd>ca)nnot\b|(?:not|never)\b ?)"
)
_WHOLE = {"ca": "can", "wo": "will"}
# Such a verb, shortly before the end.
_LAST_VERB = regex.compile(r"(?ir)\b(?:am|is|was|are|were|will|would|can|could)\b(?=[\w ]{0,13}$)")


def has_negation(text: str) -> bool:
    return _NEGATION.search(text) is not None


def without_negation(text: str) -> str:
    return _NEGATION.sub(lambda m: _WHOLE[m["odd"].lower()] if m["odd"] else m["verb"] or "", text)


def negated_at_end(opening: str) -> str | None:
    """The start of a sentence, changed to deny the word that comes next; `None` if it has no verb for that."""
    verb = _LAST_VERB.search(opening)
    return verb and f"{opening[: verb.end()]} not{opening[verb.end() :]}"
