"""Distance and prediction in plain float64, straight from their definitions.

It shares no code with the package, and judges all of it.
"""

import numpy as np
import pandas as pd


def coordinates(frame, name, kind):
    word, _, rest = kind.partition(":")
    if word == "geo":
        lat, lon = (np.radians(frame[column].to_numpy(float)) for column in rest.split(","))
        lat = lat + 0 * lon
        return 6371.0088 * np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    if word == "date":
        return ((frame[name] - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float)[:, None]
    if word == "ordinal":
        ranks = {level: rank for rank, level in enumerate(rest.split(","))}
        return frame[name].map(ranks).to_numpy(float)[:, None]
    values = frame[name].to_numpy(float)
    if word == "cyclic":
        angles = values * 2 * np.pi / float(rest)
        return np.c_[np.cos(angles), np.sin(angles)] * float(rest) / (2 * np.pi)
    return (np.log1p(values) if word == "log" else values)[:, None]


def wide_coordinates(rows, queries, name, kind):
    """Of the rows, and of the queries. Text is judged on the vectors that a test gives for it."""
    word, _, rest = kind.partition(":")
    if word == "mahalanobis":
        both = [each[rest.split(",")].to_numpy(float) for each in (rows, queries)]
        complete = both[0][~np.isnan(both[0]).any(axis=1)]
        u, sizes, _ = np.linalg.svd(np.linalg.pinv(np.cov(complete.T)))
        return [each @ (u * np.sqrt(sizes)) for each in both]
    cells = [*rows[name], *queries[name]]
    filled = [cell for cell in cells if isinstance(cell, list)]
    if word == "tags":
        tags = sorted({tag.lower() for cell in filled for tag in cell})
        filled = [[tag in map(str.lower, cell) for tag in tags] for cell in filled]
    both = np.full((len(cells), len(filled[0])), np.nan)
    both[[isinstance(cell, list) for cell in cells]] = filled
    both /= np.linalg.norm(both, axis=1, keepdims=True) if rest == "cosine" else 1
    return both[: len(rows)], both[len(rows) :]


def tame(values):
    """Without the wild cells, found by trying every way to cut some off the two ends."""
    ordered, n = np.sort(values), len(values)
    most = max(n // 100, 1)
    cuts = [(low, high) for low in range(most + 1) for high in range(most + 1 - low)]
    ends = [((ordered == ordered[0]).sum(), 0), (0, (ordered == ordered[-1]).sum())]
    for low, high in sorted(cuts + [cut for cut in ends if 2 * sum(cut) < n], key=sum)[::-1]:
        if low + high in range(1, n):
            first, last = ordered[low], ordered[n - high - 1]
            gaps = [first - ordered[low - 1]] * bool(low) + [ordered[-high] - last] * bool(high)
            if min(gaps) > 10 * (last - first) and len(set(ordered[low : n - high])) >= 10:
                return ordered[low : n - high]
    return values


def sq_deltas(rows, queries, name, kind, scale=None, highs=None):
    """(n_queries, n_rows), and 0 where the query is blank."""
    if kind == "category":
        shares = rows[name].value_counts(normalize=True)
        if len(shares) < 2:
            return np.zeros((len(queries), len(rows)))
        differs = [(rows[name] != value).to_numpy() & pd.notna(value) for value in queries[name]]
        return np.array(differs) * 2 / (1 - (shares**2).sum())
    if kind.startswith(("tags", "vector", "mahalanobis")):
        stored, asked = wide_coordinates(rows, queries, name, kind)
    else:
        stored, asked = coordinates(rows, name, kind), coordinates(queries, name, kind)
    blank = np.isnan(stored[:, 0])
    filled = stored[~blank]
    if not len(filled) or (filled == filled[0]).all():
        return np.zeros((len(queries), len(rows)))
    if filled.shape[1] == 1:
        filled = tame(filled[:, 0])[:, None]
    variance = filled.var(axis=0).sum()
    stored = np.where(blank[:, None], filled.mean(axis=0), stored)
    asked = asked[:, None]
    if highs is not None:  # Then the queries are ranges.
        asked = np.clip(stored[None], asked, coordinates(highs, name, kind)[:, None])
    squares = ((stored[None] - asked) ** 2).sum(axis=2) + blank * variance
    return np.nan_to_num(squares) / (scale**2 if scale else variance)


def distances(rows, queries, weights=None, kinds=None, scales=None, highs=None):
    """`kinds` names every feature, or is None for all columns as numbers."""
    rows, queries = pd.DataFrame(rows), pd.DataFrame(queries)
    kinds = kinds or dict.fromkeys(rows.columns, "number")
    if weights is None or isinstance(weights, dict):
        weights = [(weights or {}).get(name, 1.0) for name in kinds]
    weights = np.atleast_2d(weights)
    total = 0
    for place, (name, kind) in enumerate(kinds.items()):
        squares = sq_deltas(rows, queries, name, kind, (scales or {}).get(name), highs)
        total = total + weights[:, place, None] * squares
    return np.sqrt(total)


def kilometres(rows, queries):
    """By the haversine formula."""
    (lat, lon), (own_lat, own_lon) = (
        np.radians(each[["lat", "lon"]].to_numpy().T) for each in (rows, queries)
    )
    own_lat, own_lon = own_lat[:, None], own_lon[:, None]
    across = np.cos(lat) * np.cos(own_lat) * np.sin((lon - own_lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(np.sin((lat - own_lat) / 2) ** 2 + across))


def nearest_of_each(truth, groups):
    """Infinite for all but the nearest row of each group, or its first of several as near."""
    kept = truth.copy()
    for members in groups.groupby(groups.to_numpy()).indices.values():
        own = truth[:, members]
        first = (own <= own.min(axis=1, keepdims=True) * (1 + 1e-12)).argmax(axis=1)
        kept[:, members] = np.where(np.arange(len(members)) == first[:, None], own, np.inf)
    return kept


def assert_nearest(found, truth, k):
    """The right distances, for the rows returned, with exact ties in table order."""
    found_distances, positions = found
    k = min(k, truth.shape[1])
    assert positions.shape == (len(truth), k)
    np.testing.assert_allclose(
        found_distances, np.sort(truth, axis=1)[:, :k], rtol=1e-9, atol=1e-11
    )
    for own, rows, all_rows in zip(found_distances, positions, truth, strict=True):
        own, rows = own[rows >= 0], rows[rows >= 0]
        np.testing.assert_allclose(own, all_rows[rows], rtol=1e-9, atol=1e-11)
        assert len(set(rows)) == len(rows)
        assert list(zip(own, rows, strict=True)) == sorted(zip(own, rows, strict=True))


KERNELS = {
    "gaussian": lambda u: np.exp(-0.5 * (u**2 - (u**2).min(axis=1, keepdims=True))),
    "epanechnikov": lambda u: np.clip(1 - u**2, 0, None),
    "tricube": lambda u: np.clip(1 - u**3, 0, None) ** 3,
    "uniform": lambda u: 1.0 * (u <= 1),
}


def nadaraya_watson(truth, targets, kernel="gaussian", bandwidth=np.inf, k=None):
    influences = KERNELS[kernel](truth / bandwidth)
    if k:
        influences *= truth <= np.sort(truth, axis=1)[:, k - 1 : k] * (1 + 1e-12)
    return influences @ np.asarray(targets, float) / influences.sum(axis=1)
