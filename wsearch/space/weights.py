"""Priorities as users give them, to one weight for each feature."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wsearch.common import limits
from wsearch.common.arrays import Floats
from wsearch.common.errors import InputError
from wsearch.common.names import listing, quoted
from wsearch.common.option_types import Weights
from wsearch.space.space import Space


def resolve_weights(space: Space, given: Weights, usual: Floats, n_queries: int = 1) -> Floats:
    """`usual` overridden by `given`: (1, n_features), or (n_queries, n_features)."""
    if given is None:
        return usual[None]
    if type(given) is dict or (
        type(given) is not np.ndarray and isinstance(given, Mapping | pd.Series)
    ):
        weights = usual.copy()
        for key, value in given.items():
            place = feature_place(space, key, "weights")
            weights[place] = amount(value, "weight", space.names[place])
        return weights[None]
    if type(given) is np.ndarray:
        weights = _array(given)
    elif isinstance(given, list) and given and all(isinstance(each, Mapping) for each in given):
        weights = np.vstack([resolve_weights(space, each, usual) for each in given])
    elif hasattr(type(given), "__arrow_c_stream__") and not (
        isinstance(given, pd.DataFrame) or hasattr(type(given), "dtype")
    ):
        return resolve_weights(space, pa.table(given).to_pandas(), usual, n_queries)
    elif isinstance(given, pd.DataFrame):
        weights = np.tile(usual, (len(given), 1))
        weights[:, [feature_place(space, key, "weights") for key in given.columns]] = _array(given)
    else:
        weights = _array(given)
    if weights.shape not in ((1, len(usual)), (n_queries, len(usual))):
        raise InputError(
            f"weights has shape {weights.shape}. It needs a column for each of "
            f"{listing(space.names)}, and one row, or one for each of the {n_queries:,} queries."
        )
    if weights.size and not _are_in_range(weights):
        row, place = np.argwhere(~((weights >= 0) & (weights <= limits.MAGNITUDE)))[0]
        amount(weights[row, place], "weight", space.names[place])
    return weights


def _are_in_range(weights: Floats) -> bool:
    if len(weights) == 1:  # NumPy's two reductions would take a third of a lone search.
        return all(0 <= weight <= limits.MAGNITUDE for weight in weights.tolist()[0])
    return bool(0 <= weights.min() <= weights.max() <= limits.MAGNITUDE)


def _array(given: Any) -> Floats:
    try:
        return np.array(given, np.float64, copy=None, order="C", ndmin=2)
    except TypeError, ValueError:
        raise InputError(
            "weights must be a dict like {'height': 3}, or hold only numbers."
        ) from None


def feature_place(space: Space, key: object, where: str) -> int:
    """A feature's position, from its name or from the position itself."""
    if isinstance(key, str):
        if key in space.places:
            return space.places[key]
        if space.lookup.get(key) is not None or not key.isdecimal():
            return space.places[space.lookup.find(key, where)]
    elif not isinstance(key, int | np.integer) or isinstance(key, bool):
        raise InputError(f"{key!r} in {where} is neither a feature's name nor its position.")
    if 0 <= int(key) < len(space.names):
        if space.places.get(str(key), key) != key and not isinstance(key, str):
            raise InputError(
                f"{key} in {where} is the name of one feature and the position of "
                f"{quoted(space.names[key])}. To go by name, write it as text: '{key}'."
            )
        return int(key)
    if str(key) in space.places:
        return space.places[str(key)]
    raise InputError(
        f"No feature is at position {key} in {where}: they run from 0 to {len(space.names) - 1}."
    )


def amount(value: Any, what: str, name: str, *, allow_zero: bool = True) -> float:
    """A weight or scale, checked."""
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    if not (0 <= number <= limits.MAGNITUDE and (allow_zero or number >= 1 / limits.MAGNITUDE)):
        bound = "0 or more" if allow_zero else "above 0"
        raise InputError(
            f"The {what} of {quoted(name)} must be a finite number, {bound}, not {quoted(value)}."
        )
    return number
