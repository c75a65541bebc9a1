"""The neighbours behind a prediction, cut down to a table that still adds up to it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats
from wsearch.table.values import as_text

_PREFIX = "_adjust_"


class Comparables(NamedTuple):
    """A line for each of the most influential neighbours, one for any others, and one for all.

    A line's amounts are the target, an adjustment for each of `features`, the sum of the other
    adjustments, and the adjusted target.
    """

    features: list[str]
    labels: list[str]
    amounts: Floats
    influences: Floats


def adjusted_features(voters: pd.DataFrame, most: int) -> list[str]:
    """The features that move the neighbours' targets furthest, from the first down."""
    names = [name for name in voters.columns if name.startswith(_PREFIX)]
    sizes = voters["_influence"].to_numpy() @ np.abs(voters[names].to_numpy(float))
    order = np.argsort(-sizes, kind="stable")[:most]
    return [names[place].removeprefix(_PREFIX) for place in order if sizes[place] > 0]


def comparables(
    voters: pd.DataFrame, id: str, features: list[str], *, n_lines: int, total: str
) -> Comparables:
    """`voters` is one query's explained prediction. `total` labels the last line."""
    names = [name for name in voters.columns if name.startswith(_PREFIX)]
    numbers = voters[["_influence", "_adjusted", *names]].to_numpy(float)
    influences, adjusted, adjustments = numbers[:, 0], numbers[:, 1], numbers[:, 2:]
    main = [names.index(_PREFIX + name) for name in features]
    others = np.delete(adjustments, main, axis=1).sum(axis=1)
    stored = adjusted - adjustments.sum(axis=1)
    amounts = np.column_stack([stored, adjustments[:, main], others, adjusted])

    labels = as_text(voters[id].iloc[:n_lines]).tolist()
    lines = [slice(place, place + 1) for place in range(len(labels))]
    if len(voters) > n_lines:
        labels.append(f"{len(voters) - n_lines:,} more")
        lines.append(slice(n_lines, None))
    lines.append(slice(None))
    return Comparables(
        features,
        [*labels, total],
        np.array([np.average(amounts[rows], 0, influences[rows]) for rows in lines]),
        np.array([influences[rows].sum() for rows in lines]),
    )
