"""Pictures of an evaluation. Needs the `plot` extra."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.figures import drawing
from wsearch.common.notices import collecting_notices
from wsearch.index.index import Index
from wsearch.predict.choose_settings import KS
from wsearch.validate.evaluation import Evaluation

_MOST_POINTS = 1500
_MOST_WEIGHTS = 15
_BLUE, _ORANGE, _GREY = "#2563eb", "#d97706", "#94a3b8"


def plot_evaluation(result: Evaluation, path: str | Path) -> None:
    """Draw the error against k and bandwidth, predicted against actual values, and the weights.

    Args:
        result: What `Index.evaluate` returned.
        path: A .png, .svg or .pdf file to write.

    Example:
        >>> from pathlib import Path
        >>> plot_evaluation(index.evaluate(), "scores.png")
        >>> Path("scores.png").exists()
        True
    """
    result = result.thinned(_MOST_POINTS)
    is_number = not result.training.schema.target.labels
    index = Index(result.training)
    kinds = [kind for kind in index.kinds if index.weights[kind.name]]
    has_curve = (
        is_number and len(kinds) == 1 and kinds[0].reads != "text" and len(kinds[0].columns) == 1
    )
    with drawing(Path(path), (10, 10 if has_curve else 7), dpi=110) as figure, collecting_notices():
        rows: Any = [["k", "bandwidth"], ["actual", "weights"], *[["curve", "curve"]] * has_curve]
        panels = figure.subplot_mosaic(rows)
        _errors(panels["k"], panels["bandwidth"], result, "rmse" if is_number else "accuracy")
        (_against_actual if is_number else _reliability)(panels["actual"], result)
        _weights(panels["weights"], index.weights)
        if has_curve:
            _curve(panels["curve"], result, kinds[0].name)


def _errors(by_k: Any, by_bandwidth: Any, result: Evaluation, metric: str) -> None:
    def error(predictions: pd.DataFrame) -> float:
        score = result.score(predictions)[metric]
        return score if metric == "rmse" else 1 - score

    index, test = Index(result.training), result.test
    ks = [k for k in KS if k <= len(index)]
    typical = float(np.median(index.search(test, 20).distances[:, -1])) or 1.0
    bandwidths = typical * np.geomspace(0.05, 4, 12)
    by_k.plot(
        ks,
        [error(result.predict({"kernel": "uniform", "k": k})) for k in ks],
        "o-",
        color=_BLUE,
        label="mean of k neighbours",
    )
    errors = [error(result.predict({"bandwidth": h, "k": 4 * KS[-1]})) for h in bandwidths]
    by_bandwidth.plot(bandwidths, errors, "o-", color=_BLUE, label="Gaussian kernel")
    for panel, name in ((by_k, "k"), (by_bandwidth, "bandwidth")):
        panel.axhline(
            error(result.predictions), color=_ORANGE, linestyle="--", label="settings in use"
        )
        panel.set(
            xscale="log",
            xlabel=name,
            ylabel="RMSE" if metric == "rmse" else "error rate",
            title=f"Error against {name}",
        )
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter("")
        panel.legend()


def _against_actual(panel: Any, result: Evaluation) -> None:
    panel.scatter(
        result.actual, result.predictions["_prediction"], s=8, alpha=0.4, color=_BLUE, linewidths=0
    )
    panel.axline((result.actual.mean(),) * 2, slope=1, color=_GREY)
    panel.set(
        xlabel=f"actual {result.training.schema.target.name}",
        ylabel="predicted",
        title="Predicted against actual",
    )


def _reliability(panel: Any, result: Evaluation) -> None:
    probabilities = result.predictions.filter(regex="^_p_").to_numpy()
    happened = result.actual[:, None] == np.arange(probabilities.shape[1])
    pairs = pd.DataFrame({"said": probabilities.ravel(), "happened": happened.ravel()})
    bins = pairs.groupby((pairs["said"] * 10).clip(upper=9).astype(int)).mean()
    panel.plot([0, 1], [0, 1], color=_GREY)
    panel.plot(bins["said"], bins["happened"], "o-", color=_BLUE)
    panel.set(
        xlabel="predicted probability", ylabel="actual share", title="Predicted against actual"
    )


def _weights(panel: Any, weights: dict[str, float]) -> None:
    heaviest = pd.Series(weights).nlargest(_MOST_WEIGHTS)[::-1]
    panel.bar_label(
        panel.barh(heaviest.index, heaviest, color=_BLUE, height=0.6), fmt="%.3g", padding=3
    )
    title = (
        "Weights"
        if len(heaviest) == len(weights)
        else f"Weights: the largest {len(heaviest)} of {len(weights)}"
    )
    panel.set(title=title, ylim=(-1, len(heaviest)))


def _curve(panel: Any, result: Evaluation, feature: str) -> None:
    target = result.training.schema.target.name
    rows = result.training.table.frame.dropna(subset=feature)
    grid = pd.DataFrame({feature: rows[feature].quantile(np.linspace(0, 1, 200)).to_numpy()})
    fitted = Index(result.training).predict(grid, interval=result.interval)
    rows = rows.iloc[:: math.ceil(len(rows) / _MOST_POINTS)]
    panel.scatter(
        rows[feature], rows[target].astype(float), s=8, alpha=0.5, color=_GREY, linewidths=0
    )
    panel.fill_between(
        grid[feature], fitted["_lower"], fitted["_upper"], color=_BLUE, alpha=0.12, linewidth=0
    )
    panel.plot(grid[feature], fitted["_prediction"], color=_BLUE)
    panel.set(
        xlabel=feature,
        ylabel=target,
        title=f"The fitted curve, with its {result.interval:.0%} interval",
    )
