"""The methods of `Index` that work on a whole table."""

from wsearch.index.searchable import Searchable
from wsearch.rows.local import LocalRows


class Jobs(Searchable[LocalRows]):
    """A base of `Index`, apart so that each file stays short."""
