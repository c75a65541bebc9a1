"""Which stored rows a query may be matched with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xxhash

from wsearch.common.arrays import Bools
from wsearch.common.errors import InputError
from wsearch.common.names import Names
from wsearch.common.option_types import Where
from wsearch.table.options import ReadOptions
lazy from wsearch.query.conditions import parse_condition

if TYPE_CHECKING:  # A dataclass would resolve a lazy import.
    from wsearch.query.rules import RuleSet


@dataclass(frozen=True)
class RowFilter:
    """Hashable, so that the rows it selects, and their engines, can be kept for the next query."""

    conditions: tuple[str, ...] = ()
    reading: ReadOptions = field(default_factory=ReadOptions)  # For the conditions' values
    mask: Bools | None = field(default=None, compare=False)
    mask_digest: bytes = b""
    rules: RuleSet | None = None  # Those that each query brings
    voting: bool = False  # Only rows with a target

    @classmethod
    def of(
        cls, where: Where, names: Names, row_labels: pd.Index, reading: ReadOptions
    ) -> tuple[RowFilter, list[str]]:
        """The filter that all queries share, and the conditions that refer to each query."""
        if where is None:
            return EVERYTHING, []
        is_list = isinstance(where, list | tuple) and not (
            where and isinstance(where[0], bool | np.bool_)
        )
        parts: Any = where if is_list else [where]
        texts = [part for part in parts if isinstance(part, str)]
        relative = [
            text for text in texts if "query." in text.lower() and parse_condition(text, names).own
        ]
        conditions = tuple(text for text in texts if text not in relative)
        masks = [_checked_mask(part, row_labels) for part in parts if not isinstance(part, str)]
        if not masks:
            return cls(conditions, reading) if conditions else EVERYTHING, relative
        mask = np.logical_and.reduce(masks)
        return cls(
            conditions, reading, mask, xxhash.xxh3_128_digest(np.packbits(mask).data)
        ), relative


EVERYTHING = RowFilter()


def _checked_mask(given: Any, row_labels: pd.Index) -> Bools:
    n_rows = len(row_labels)
    if isinstance(given, pd.Series) and given.dtype.kind == "b":
        rises = given.index.is_monotonic_increasing
        unshuffled = row_labels.is_monotonic_increasing or isinstance(given.index, pd.RangeIndex)
        if not (given.index.equals(row_labels) or (rises and unshuffled)):
            raise InputError(
                "The mask's index is not in the order of the stored rows. "
                "Make it from index.records, or pass .to_numpy() if the order is right."
            )
        given = given.to_numpy(bool, na_value=False)
    if isinstance(given, Mapping):
        raise InputError("where takes conditions as text, like ['smoker=no', 'age>=40'].")
    mask = np.asarray(given)
    if mask.dtype != bool or mask.shape != (n_rows,):
        raise InputError(
            "where takes conditions like 'age>=40', or a mask with one boolean for each of the "
            f"{n_rows:,} rows, not {mask.dtype} values of shape {mask.shape}."
        )
    return mask
