"""Reading and writing tables as people save them.

`sources` opens a file, folder or Hub id as `Rows`; `columns` and `labels` make sense of them; `read` gives
a `Table` of examples. Heavy libraries load only for the formats that need them.
"""

from ctl_lightning.core.tables.read import UnlabelledError, read_examples, read_like
from ctl_lightning.core.tables.sources import open_rows, split_names
from ctl_lightning.core.tables.table import Table

__all__ = ["Table", "UnlabelledError", "open_rows", "read_examples", "read_like", "split_names"]
