"""How good some predictions are."""

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats


def number_scores(predictions: pd.DataFrame, actual: Floats) -> dict[str, float]:
    errors = predictions["_prediction"].to_numpy() - actual
    sq_error = float(np.square(errors).mean())
    scores = {
        "rmse": sq_error**0.5,
        "mae": float(np.abs(errors).mean()),
        "r2": 1 - sq_error / actual.var() if np.ptp(actual) else np.nan,
    }
    if actual.min() > 0:
        scores["median_error_%"] = 100 * float(np.median(np.abs(errors) / actual))
    if "_lower" in predictions:
        lower, upper = predictions["_lower"].to_numpy(), predictions["_upper"].to_numpy()
        scores["coverage"] = float(np.mean((lower <= actual) & (actual <= upper)))
    return scores


def label_scores(probabilities: Floats, winners: Floats, actual: Floats) -> dict[str, float]:
    """`actual` and `winners` are codes. A label that the index lacks is negative, and got 0."""
    own = probabilities[np.arange(len(actual)), actual.clip(min=0).astype(np.int64)] * (actual >= 0)
    scores = {
        "accuracy": float(np.mean(winners == actual)),
        "log_loss": float(-np.log(np.maximum(own, 1e-15)).mean()),
    }
    if probabilities.shape[1] == 2:
        scores["auc"] = _auc(probabilities[:, 1], actual)
    return scores


def _auc(probabilities: Floats, actual: Floats) -> float:
    """How often a row with label 1 gets more than a row without. A tie counts half."""
    positive, others = probabilities[actual == 1], np.sort(probabilities[actual != 1])
    if not (len(positive) and len(others)):
        return np.nan
    below = others.searchsorted(positive) + others.searchsorted(positive, "right")
    return float(below.mean() / (2 * len(others)))
