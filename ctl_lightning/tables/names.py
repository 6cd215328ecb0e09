"""The names that people give to columns and splits."""

import re
import unicodedata
from collections.abc import Container

TEXT = frozenset(
    """text texts review reviews sentence sentences content message messages comment comments tweet tweets
    body document doc post utterance phrase query question description abstract article narrative sms
    email input statement passage paragraph texte texto testo tekst satz kommentar commentaire comentario
    текст 文本 テキスト""".split()  # noqa: SIM905
)
LABEL = frozenset(
    """label labels class classes target category sentiment polarity intent topic emotion stance tag y
    liked feedback spam klasse kategorie classe clase catégorie categoria categoría etiqueta étiquette
    метка класс 标签 ラベル""".split()  # noqa: SIM905
)
LABELS = LABEL | {"tags", "categories", "topics", "emotions", "intents", "genres"}
# These say that a column is the label even beside others of 0 and 1. `spam` may be one label of several.
SURELY_LABEL = frozenset({"label", "class", "target", "y", "category", "sentiment", "polarity"})
_PAIRS = """text:textpair premise:hypothesis sentence1:sentence2 sentencea:sentenceb question1:question2
    text1:text2 texta:textb question:sentence"""
PAIRS = [pair.split(":") for pair in _PAIRS.split()]
# These number or file the rows, so they are neither text nor label unless the user says so.
_BOOKKEEPING = {"id", "idx", "index", "unnamed", "uuid", "url", "date", "time", "timestamp", "split", "fold"}
# These mark a row as a header, but do not settle what a column is for.
_OTHER = frozenset({"title", "headline", "subject", "summary", "rating", "stars", "score"})
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
_KNOWN = TEXT | LABEL | _BOOKKEEPING | _OTHER | {name for pair in PAIRS for name in pair}


def split_name(name: str) -> str:
    """'train', 'val' or 'test' for any of their usual spellings; other names stay."""
    return SPLITS.get(name.lower(), name)


def words(name: str) -> list[str]:
    """'reviewText', 'Review Text' and 'REVIEW_TEXT' all give ['review', 'text']."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name[:200]))
    return re.findall(r"[^\W_]+", spaced.casefold())


def key(name: str) -> str:
    """Equal for names that differ only by case, spaces and punctuation."""
    return "".join(words(name)) or name.strip()


def ends_in(name: str, vocabulary: Container[str]) -> bool:
    """The last word says what a column is: `airline_sentiment` is a label, `sentiment_id` is not."""
    parts = words(name) if len(words(name)) <= 3 else words(name.rpartition(".")[2])
    return 0 < len(parts) <= 3 and parts[-1] in vocabulary


def is_known(name: str) -> bool:
    """Whether a cell is surely a column's name, and not a short text such as 'Nice post'."""
    return key(name) in _KNOWN or (" " not in name and ends_in(name, _KNOWN))


def are_known(cells: list[str]) -> bool:
    """Whether a line's cells are surely a header. After a comma and a space, they may be prose."""
    return sum(is_known(cell) for cell in cells[:100] if cell[:1] != " ") > 1


def is_bookkeeping(name: str) -> bool:
    """`review_id` numbers the rows, but `Class Index` numbers the classes."""
    is_tools = re.match(r"annotator$|(annotations|completions|drafts|predictions)\.result\.", name)
    is_unnamed = words(name)[:1] == ["unnamed"]
    return bool(is_tools) or is_unnamed or (ends_in(name, _BOOKKEEPING) and words(name)[0] not in LABEL)
