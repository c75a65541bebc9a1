"""Kernels: how much a row counts, from (D / h)^2. Each is 1 at 0."""

from collections.abc import Callable

import numpy as np

from wsearch.common.arrays import Floats

_SMALLEST_EXPONENT = -700.0  # Below this, exp is slow and the result does not matter.

KERNELS: dict[str, Callable[[Floats], Floats]] = {
    "gaussian": lambda sq: np.exp(np.maximum(-0.5 * sq, _SMALLEST_EXPONENT)),
    "epanechnikov": lambda sq: np.maximum(1 - sq, 0),
    "tricube": lambda sq: (1 - np.minimum(sq, 1) ** 1.5) ** 3,
    "uniform": lambda sq: (sq <= 1).astype(np.float64),
}


def kernel_values(
    kernel: str, sq_distances: Floats, sq_nearest: Floats, sq_bandwidths: Floats | float
) -> Floats:
    """Up to a common factor for each query, which a weighted mean ignores."""
    if kernel == "gaussian":
        # Subtract the smallest distance so that a far query cannot underflow to 0/0.
        sq_distances = np.maximum(sq_distances - sq_nearest, 0)
    with np.errstate(over="ignore"):
        return KERNELS[kernel](sq_distances / np.maximum(sq_bandwidths, 1e-300))
