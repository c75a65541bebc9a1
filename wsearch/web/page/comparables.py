"""The neighbours behind a prediction, cut down to a table that still adds up to it."""

from typing import Any

import numpy as np
import pandas as pd

from wsearch.table.values import as_text

_MOST_LINES = 8
_MOST_ADJUSTMENTS = 4
_PREFIX = "_adjust_"


def comparables(voters: pd.DataFrame, id: str) -> dict[str, Any]:
    """A line for each of the most influential, one for the rest, and one for all.

    A line's amounts are the target, an adjustment for each of `features`, the sum of the other
    adjustments, and the adjusted target.
    """
    order = np.argsort(-voters["_influence"].to_numpy(), kind="stable")
    names = [name for name in voters.columns if name.startswith(_PREFIX)]
    numbers = voters[["_influence", "_adjusted", *names]].to_numpy(float)[order]
    influences, adjusted, adjustments = numbers[:, 0], numbers[:, 1], numbers[:, 2:]
    sizes = influences @ np.abs(adjustments)
    main = [place for place in np.argsort(-sizes)[:_MOST_ADJUSTMENTS] if sizes[place] > 0]
    others = np.delete(adjustments, main, axis=1).sum(axis=1)
    stored = adjusted - adjustments.sum(axis=1)
    amounts = np.column_stack([stored, adjustments[:, main], others, adjusted])

    def line(label: str, rows: slice) -> dict[str, Any]:
        influence = influences[rows].sum()
        mean = np.average(amounts[rows], 0, influences[rows] if influence else None)
        return {"label": label, "amounts": mean.tolist(), "influence": influence}

    ids = as_text(voters[id].iloc[order[:_MOST_LINES]])
    lines = [line(label, slice(place, place + 1)) for place, label in enumerate(ids)]
    if len(order) > _MOST_LINES:
        lines.append(line(f"{len(order) - _MOST_LINES:,} more", slice(_MOST_LINES, None)))
    return {
        "features": [names[place].removeprefix(_PREFIX) for place in main],
        "lines": [*lines, line("all", slice(None))],
    }
