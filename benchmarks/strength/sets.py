"""The training and test sets. A seed draws the training texts; the test texts stay the same."""

from pathlib import Path

from benchmarks.tasks import real
from ctl_lightning import Example

BACKBONE = "sentence-transformers/all-MiniLM-L6-v2"
SEEDS = (1, 2, 3)
#: Each corpus with its texts a class.
SMALL = [
    *(("banking77", size) for size in (5, 10, 50)),
    *((corpus, size) for corpus in ("kindle", "AG News", "Financial PhraseBank") for size in (8, 64)),
]
#: Each corpus with its seeds.
WHOLE = {"Financial PhraseBank": SEEDS[:1], "restaurant sentences, xlsx": SEEDS}


def name_of(corpus: str, per_class: int | None) -> str:
    return f"{corpus}, {per_class} a class" if per_class else f"{corpus}, whole"


def drawn(folder: Path, corpus: str, per_class: int | None, seed: int) -> tuple[list[Example], list[Example]]:
    pool, test = real.training_and_test(folder, corpus)
    return real.drawn_by_class(pool, per_class, seed), test
