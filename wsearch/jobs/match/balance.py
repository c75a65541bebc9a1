"""How alike the cases and the controls are, before matching and after."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints
from wsearch.common.packed_sets import SIZE, Packing
from wsearch.jobs.match.design import Design
from wsearch.space.features import CategoryFeature, SetFeature

SMALL_SMD = 0.1  # The usual bound for a difference that does not matter
_COLUMNS = ["smd_before", "smd_after", "variance_ratio_before", "variance_ratio_after"]


class _Group(NamedTuple):
    positions: Ints
    weights: Floats


def balance(design: Design, match_weights: Floats) -> pd.DataFrame:
    """`match_weights` has one for each stored row."""
    before = [_Group(each, np.ones(len(each))) for each in (design.cases, design.controls)]
    matched = (each.positions[match_weights[each.positions] > 0] for each in before)
    groups = [*before, *(_Group(each, match_weights[each]) for each in matched)]
    with np.errstate(divide="ignore", invalid="ignore"):
        lines = [line for place in design.covariates for line in _lines(design, place, groups)]
    names = pd.Index([name for name, _ in lines], name="feature")
    return pd.DataFrame([figures for _, figures in lines], names, _COLUMNS)


def _lines(design: Design, place: int, groups: list[_Group]) -> Iterator[tuple[str, list[float]]]:
    rows, is_blank = design.comparison.rows, design.comparison.blank[:, place]
    feature = rows.schema.space.features[place]
    name, columns = feature.kind.name, feature.kind.columns
    values = design.comparison.coordinates(place)
    if isinstance(feature, CategoryFeature):
        codes, n_codes = values[:, 0].astype(np.int64) + 1, len(feature.levels) + 1
        shares = np.array(
            [np.bincount(codes[at], weights, n_codes) / weights.sum() for at, weights in groups]
        )
        for level, own in zip(feature.levels.values(), shares.T[1:], strict=True):
            if own.any():
                yield f"{name}={level}", _figures(own[:, None], own * (1 - own))
    elif isinstance(feature, SetFeature):
        yield name, _of_sets(feature.packing, values, groups)
    elif len(columns) > 1:
        for column in columns:
            yield column, _of_amounts(rows.table.numbers(column)[:, None], groups)
    else:
        yield name, _of_amounts(np.where(is_blank[:, None], np.nan, values), groups)
    if feature.n_blank:
        yield f"{name} (blank)", _of_amounts(is_blank[:, None].astype(np.float64), groups)


def _of_amounts(values: Floats, groups: list[_Group]) -> list[float]:
    is_filled = ~np.isnan(values[:, 0])
    is_binary = values.shape[1] == 1 and ((values == 0) | (values == 1))[is_filled].all()
    origin = values[is_filled.argmax()]  # So that a constant has no variance, to the bit
    means, variances = [], []
    for positions, weights in groups:
        own, weights = (
            values[positions[is_filled[positions]]] - origin,
            weights[is_filled[positions]],
        )
        total = weights.sum()
        means.append(weights @ own / total)
        # With equal weights, this is n - 1.
        freedom = total if is_binary else total - weights @ weights / total
        variances.append((weights @ np.square(own - means[-1])).sum() / freedom)
    return _figures(np.array(means), np.array(variances))


def _of_sets(packing: Packing, sets: Floats, groups: list[_Group]) -> list[float]:
    """As `_of_amounts` would give for an axis of 0 and 1 for each tag."""
    means, variances = [], []
    for positions, weights in groups:
        owners, codes = packing.unpack(own := sets[positions])
        weights = weights * (own[:, SIZE] >= 0)
        total = weights.sum()
        means.append(shares := np.bincount(codes, weights[owners], packing.n_tags) / total)
        variances.append(total * shares @ (1 - shares) / (total - weights @ weights / total))
    return _figures(np.array(means), np.array(variances))


def _figures(means: Floats, variances: Floats) -> list[float]:
    """From the four groups. Several axes have no sign, so the distance between means is used."""
    gaps = means[::2] - means[1::2]
    gaps = gaps[:, 0] if gaps.shape[1] == 1 else np.linalg.norm(gaps, axis=1)
    # If the cases do not vary, the controls' spread is the only scale that there is.
    spread = np.sqrt(variances[0] if variances[0] > 1e-24 * variances[1] else variances[1])
    return [*np.where(gaps == 0, 0, gaps / spread), *(variances[::2] / variances[1::2])]
