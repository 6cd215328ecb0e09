"""The corpus that a simulator draws from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from ctl_lightning.core.examples import Example
from ctl_lightning.tables.read import read_examples

_readers: list[Callable[[str], Sequence[Example]]] = [lambda source: tuple(read_examples(source).examples)]


def read_corpus(source: str) -> Sequence[Example]:
    """The examples of a file or a Hub id, which callers share and must not change."""
    return _readers[-1](source)


@contextmanager
def remembering_corpora() -> Iterator[None]:
    """Inside the block, the last three corpora stay in memory. The caller sees to it that they do not change."""
    _readers.append(lru_cache(3)(_readers[0]))
    try:
        yield
    finally:
        _readers.pop()
