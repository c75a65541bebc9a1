"""Fit a surface by ridge or logistic regression, with each block's penalty set by its evidence.

MacKay's updates find the penalties from the training rows alone, so there is no cross-validation.
`scripts/benchmark accuracy` measures what a change to any constant here costs.
"""

from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Floats32, Ints, places_by_label
from wsearch.predict.learned.member import Surface, sigmoid
from wsearch.predict.learned.terms import Blocks, Design, Prior

MOST_COLUMNS = 1200  # For each of numbers, categories and pairs. The cost is their sum cubed.
_PAIRS, _ROWS_A_PAIR = 30, 60
_PAIR_VARIANCES = np.array([0.0003, 0.003, 0.03, 0.3])
_FIRST_VARIANCE, _FIRST_NOISE = 0.03, 0.3  # On a standardised target
_LOGIT_VARIANCE = 10  # Times as much
_POOLING = 0.3  # Pulls a block's variance towards that of its sort


class Response(NamedTuple):
    """What a surface is fitted to."""

    values: Floats  # Standardised, or 0 and 1
    is_label: bool
    repeats: float = 1.0  # How many rows it takes to tell as much as one independent row


class Ridge:
    """A fit, with `variances` as each block's prior variance. `start` is an earlier one."""

    fitted: Floats
    noise: float

    def __init__(
        self,
        blocks: Blocks,
        variances: Floats,
        response: Response,
        n_refits: int,
        start: Ridge | None = None,
    ) -> None:
        z, is_label, repeats = response
        self.blocks, self.response = blocks, response
        self.basis = basis = np.hstack([block for _, block in blocks])
        sorts = np.array([sort for sort, _ in blocks])
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for _, block in blocks])
        fitted: Floats = start.fitted if start else np.zeros(len(z))
        noise = 1.0 if is_label else 1.1 * start.noise if start else _FIRST_NOISE
        masses, working = np.ones(len(z)), z
        for step in range(n_refits):
            if is_label:
                expected = sigmoid(fitted)
                masses = np.maximum(expected * (1 - expected), 1e-3)
                working = fitted + (z - expected) / masses
            if is_label or not step:
                rooted = basis * np.sqrt(masses)[:, None]
                gram, moments = rooted.T @ rooted, (masses * working) @ basis
            penalties = np.maximum(noise * repeats / variances[owners], 1e-6)
            penalties[0] = 1e-6
            self.root = _inverse_root(gram + np.diag(penalties))
            solved = self.root.T @ (self.root @ moments)
            fitted = basis @ solved
            doubts = np.einsum("ij,ij->j", self.root, self.root)
            freedom = np.bincount(owners, 1 - penalties * doubts).clip(0)
            if not is_label:
                noise = max(np.square(z - fitted).sum() / max(len(z) - freedom.sum(), 1), 1e-6)
            squares = np.bincount(owners, solved**2)
            above, below = (
                np.bincount(sorts, each / variances**0.5) + 1e-12 for each in (squares, freedom)
            )
            pooled = _POOLING * (above / below)[sorts]
            variances = ((squares + pooled) / (freedom + _POOLING)).clip(1e-9)
        self.variances, self.fitted, self.masses = variances, fitted, masses
        self.errors = masses * (working - fitted)
        self.noise = float(np.square(z - fitted).mean())
        self.coefficients = np.split(solved, np.flatnonzero(np.diff(owners)) + 1)

    def leaving_out(self, groups: Ints | None) -> tuple[Floats32, Floats32]:
        """(roots, pulls): without row q's group, the fit at row i falls by roots[i] @ pulls[q]."""
        roots = self.basis.astype(np.float32) @ self.root.T.astype(np.float32)
        leverages = np.vecdot(roots, roots) * self.masses
        pulls = roots * (self.errors / np.maximum(1 - leverages, 1e-4))[:, None].astype(np.float32)
        for rows in places_by_label(groups) if groups is not None else []:
            if len(rows) > 1:
                own = roots[rows].astype(np.float64)
                kept = 1.0001 * np.eye(len(rows)) - self.masses[rows, None] * (own @ own.T)
                pulls[rows] = np.linalg.solve(kept, self.errors[rows]) @ own
        return roots, pulls


def _inverse_root(matrix: Floats) -> Floats:
    """R with inv(matrix) = R.T @ R. By halves, in a quarter of the work of `np.linalg.inv`."""
    if len(matrix) <= 48:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)), np.float64)
    half, root = len(matrix) // 2, np.zeros_like(matrix)
    root[:half, :half] = first = _inverse_root(matrix[:half, :half])
    lower = matrix[half:, :half] @ first.T
    root[half:, half:] = second = _inverse_root(matrix[half:, half:] - lower @ lower.T)
    root[half:, :half] = -second @ (lower @ first)
    return root


def fit_curves(design: Design, response: Response, n_refits: int) -> tuple[Surface, Ridge]:
    """A surface with a curve for each feature, and no pairs."""
    variance = _FIRST_VARIANCE * (_LOGIT_VARIANCE if response.is_label else 1)
    ridge = Ridge(design.blocks, np.full(len(design.blocks), variance), response, n_refits)
    return Surface(np.concatenate(ridge.coefficients), [], []), ridge


def fit_pairs(design: Design, curves: Ridge, n_refits: int) -> tuple[Surface, Ridge]:
    """The curves again, together with the pairs that best explain their errors."""
    pairs, ridge, n_own = _chosen_pairs(design, curves), curves, len(design.blocks)
    if pairs:
        blocks = design.blocks + [(Prior.PAIR, design.product(*pair)) for pair in pairs]
        variances = np.append(curves.variances, list(pairs.values()))
        ridge = Ridge(blocks, variances, curves.response, n_refits, curves)
    own, paired = ridge.coefficients[:n_own], ridge.coefficients[n_own:]
    return Surface(np.concatenate(own), [list(pair) for pair in pairs], paired), ridge


def _chosen_pairs(design: Design, ridge: Ridge) -> dict[tuple[int, int], float]:
    """Pairs of terms, each with a variance to start from."""
    columns, errors = np.hstack(design.for_pairs), ridge.errors
    _, is_label, repeats = ridge.response
    widths = [each.shape[1] for each in design.for_pairs]
    starts, noise = np.cumsum([0, *widths[:-1]]), np.mean(errors**2) + 1e-12
    signal = np.square((columns * errors[:, None]).T @ columns / repeats)
    row_noise = (errors**2 + noise * ridge.masses / ridge.masses.mean()) / (2 * repeats)
    rooted = np.square(columns) * np.sqrt(row_noise)[:, None]
    chance = rooted.T @ rooted
    variances, evidence = _PAIR_VARIANCES * (_LOGIT_VARIANCE if is_label else 1), []
    for variance in variances / (1 if is_label else noise**2):
        gains = (variance * signal / (1 + variance * chance) - np.log1p(variance * chance)) / 2
        evidence.append(np.add.reduceat(np.add.reduceat(gains, starts, 0), starts, 1))
    best, which = np.triu(np.max(evidence, axis=0), 1), np.argmax(evidence, axis=0)
    chosen, n_columns = {}, 0
    for flat in np.argsort(-best, axis=None)[: min(_PAIRS, design.n_rows // _ROWS_A_PAIR)]:
        first, second = divmod(int(flat), len(widths))
        n_columns += widths[first] * widths[second]
        if best[first, second] > 1 and n_columns <= MOST_COLUMNS:
            chosen[first, second] = float(variances[which[first, second]])
    return chosen
