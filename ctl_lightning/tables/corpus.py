"""The corpus that a simulator draws from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from ctl_lightning.core.examples import Example
from ctl_lightning.tables.read import read_examples

_REMEMBERED = 3


def _parsed(source: str) -> Sequence[Example]:
    return tuple(read_examples(source).examples)


_readers: list[Callable[[str], Sequence[Example]]] = [_parsed]


def read_corpus(source: str) -> Sequence[Example]:
    return _readers[-1](source)


@contextmanager
def remembering_corpora() -> Iterator[None]:
    """Inside the block, the last few corpora stay in memory. The caller sees to it that they do not change."""
    _readers.append(lru_cache(_REMEMBERED)(_parsed))
    try:
        yield
    finally:
        _readers.pop()
