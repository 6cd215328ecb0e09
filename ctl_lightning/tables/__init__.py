"""A file to rows, and back. Libraries turn bytes into cells; this package says which column is which."""

from ctl_lightning.tables.read import Table, UnlabelledError, read_examples, read_like
from ctl_lightning.tables.rows import Reading
from ctl_lightning.tables.sources import open_rows, split_names

__all__ = ["Reading", "Table", "UnlabelledError", "open_rows", "read_examples", "read_like", "split_names"]
