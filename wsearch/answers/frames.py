"""Arrays to the frame that a caller gets."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from wsearch.common.cache import LruCache
from wsearch.common.notices import notice_logger

logger = notice_logger(__name__)

_NAME_BYTES = 100


def frame_of(columns: dict[str, Any], cache: LruCache, recall: float | None) -> pd.DataFrame:
    """A frame of these arrays. The usual constructor takes longer than a search."""
    names = tuple(columns)
    places = np.arange(len(names))[:, None]
    blocks = [
        (values[None] if isinstance(values, np.ndarray) else values, place)
        for values, place in zip(columns.values(), places, strict=True)
    ]
    header = cache.get(("header", names), lambda: pd.Index(names), lambda i: len(i) * _NAME_BYTES)
    frame = create_dataframe_from_blocks(
        blocks, pd.RangeIndex(len(columns[names[0]])), header.view()
    )
    if recall is not None:
        frame.attrs["recall"] = recall
    return frame


def report_recall(recall: float | None, target: float) -> None:
    if recall is not None:
        logger.warning(
            "Approximate search (ivf): measured recall %.3f, for a target of %g.", recall, target
        )
