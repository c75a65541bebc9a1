"""`evaluate`: predictions scored on rows that they were not made from, beside two baselines."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wsearch.answers.predictions import predict
from wsearch.common.arrays import Floats
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.query.cells import query_cells
from wsearch.query.predict_options import EvaluateOptions
from wsearch.rows.building import fitted_rows
from wsearch.rows.local import LocalRows
from wsearch.table.cells import Table
from wsearch.table.read import Source, read_table
from wsearch.validate.folds import Progress
from wsearch.validate.tuning import retuned

_MOST_HELD_OUT = 10_000
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Evaluation:
    """What `Index.evaluate` found.

    `scores` has a row for wsearch, one for plain k-NN and one for a constant. `predictions` has a
    row for each test row.
    """

    training: LocalRows  # Holds none of the test rows
    test: Table
    interval: float

    @cached_property
    def actual(self) -> Floats:
        """In the target's units, or label codes."""
        target = self.training.schema.target
        return target.encode(self.test) if target.labels else self.test.numbers(target.name)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        has_labels = bool(self.training.schema.target.labels)
        return predict(
            self.training, self.test, {"interval": None if has_labels else self.interval}
        )

    @cached_property
    def scores(self) -> pd.DataFrame:
        target = self.training.schema.target
        equal = {
            name: float(weight > 0) for name, weight in self.training.schema.named_weights.items()
        }
        plain = predict(self.training, self.test, {"weights": equal, "kernel": "uniform"})
        known = self.training.targets[~np.isnan(self.training.targets)]
        means = target.outcomes.vectors(known).mean(axis=0)
        if target.labels:
            constant = {
                f"_p_{label}": mean for label, mean in zip(target.labels, means, strict=True)
            }
        else:
            constant = {"_prediction": target.decode(means[0])}
        methods = {
            "wsearch": self.predictions,
            "plain k-NN": plain,
            "constant": pd.DataFrame(constant, index=plain.index),
        }
        scores = pd.DataFrame([self.score(frame) for frame in methods.values()], list(methods))
        return scores.rename_axis("method")

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        target, actual = self.training.schema.target, self.actual
        if target.labels:
            probabilities = predictions[[f"_p_{label}" for label in target.labels]].to_numpy()
            winners: Any = probabilities.argmax(axis=1)
            if "_prediction" in predictions:
                winners = target.encode(Table(predictions["_prediction"].to_frame(target.name)))
            # A label that the index has never seen got probability 0.
            padded = np.column_stack([probabilities, np.zeros(len(actual))])
            losses = target.outcomes.losses(padded, actual.clip(min=-1))
            return {"accuracy": float(np.mean(winners == actual)), "log_loss": float(losses.mean())}
        errors = predictions["_prediction"].to_numpy() - actual
        sq_error = float(np.square(errors).mean())
        scores = {
            "rmse": sq_error**0.5,
            "mae": float(np.abs(errors).mean()),
            "r2": 1 - sq_error / actual.var() if np.ptp(actual) else np.nan,
        }
        if "_lower" in predictions:
            lower, upper = predictions["_lower"].to_numpy(), predictions["_upper"].to_numpy()
            scores["coverage"] = float(np.mean((lower <= actual) & (actual <= upper)))
        return scores

    def __repr__(self) -> str:
        return f"On {len(self.test):,} held-out rows:\n{self.scores.to_string()}"


def evaluate(
    rows: LocalRows,
    source: Source | None,
    options: EvaluateOptions,
    seed: int,
    progress: Progress | None,
) -> Evaluation:
    schema, weights, interval = rows.schema, options.get("weights"), options.get("interval")
    if source is None:
        rows, test = _split(rows, seed, progress)
    else:
        test = read_table(source, schema.reading(options))
        cells = query_cells(schema, test, (), test.options)
        assert isinstance(cells, Table)
        if schema.target.name not in cells.columns:
            raise InputError(
                f"{test.source or 'The test table'} lacks the target, {quoted(schema.target.name)}."
            )
        test = cells.take(np.flatnonzero(~np.isnan(schema.target.encode(cells))))
    if weights is not None:
        rows = LocalRows(rows.schema.weighted(weights), rows.table)
    wanted = rows.schema.weights > 0
    if (blank := rows.schema.space.encode(test, wanted)[1]) is not None and not blank.all():
        test = test.take(np.flatnonzero(~blank.all(axis=1)))
    if not len(test):
        raise InputError(f"No test row has a value for the target, {quoted(schema.target.name)}.")
    return Evaluation(rows, test, 0.9 if interval is None else interval)


def _split(rows: LocalRows, seed: int, progress: Progress | None) -> tuple[LocalRows, Table]:
    """Hold out a fifth. Tuned weights have seen those rows, so they are learned again without."""
    known = np.flatnonzero(~np.isnan(rows.targets))
    if len(known) < _FEWEST_ROWS:
        raise InputError(
            f"Holding rows out needs at least {_FEWEST_ROWS} with a target. Pass a test table."
        )
    held_out = np.sort(
        np.random.default_rng(seed).permutation(known)[: min(len(known) // 5, _MOST_HELD_OUT)]
    )
    definition = rows.schema.definition
    training = rows.table.take(np.delete(np.arange(len(rows)), held_out))
    if definition.before_tuning is None:
        return fitted_rows(definition, training), rows.table.take(held_out)
    untuned = replace(
        definition, weights=definition.before_tuning, settings=None, before_tuning=None
    )
    tuned, _ = retuned(fitted_rows(untuned, training), definition.pinned, seed, progress)
    return tuned, rows.table.take(held_out)
