"""`evaluate`: predictions scored on rows that they were not made from, beside two baselines."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wsearch.answers.predictions import predict
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.common.notices import collecting_notices
from wsearch.query.predict_options import EvaluateOptions, PredictOptions
from wsearch.query.read_queries import query_cells
from wsearch.query.row_filter import EVERYTHING
from wsearch.rows.building import fitted_rows
from wsearch.rows.local import LocalRows
from wsearch.rows.voting import validated
from wsearch.schema.definition import Validation
from wsearch.table.read import Source, read_table
from wsearch.table.table import Table
from wsearch.validate.scores import label_scores, number_scores
from wsearch.validate.splits import Ties, likely_validations, splits
from wsearch.validate.tuning import Progress, retuned

_MOST_HELD_OUT = 10_000
_FEWEST_ROWS = 10


class _Fold(NamedTuple):
    training: LocalRows
    places: Ints  # Of the test rows that it predicts


@dataclass(frozen=True)
class Evaluation:
    """What `Index.evaluate` found.

    `scores` has a row for wsearch, one for plain k-NN and one for a constant, and says what they
    were `tested_on`. `others` are evaluations on new groups or later rows, whose scores follow.
    `predictions` has a row for each test row.
    """

    training: LocalRows
    test: Table
    interval: float
    tested_on: str = "random rows"
    others: tuple[Evaluation, ...] = ()
    # If `training` holds test rows: where each test row is stored, or -1...
    own_positions: Ints | None = None
    folds: tuple[_Fold, ...] = ()  # ...or, if it was tuned on them, other rows to predict from

    @cached_property
    def actual(self) -> Floats:
        """In the target's units, or label codes."""
        target = self.training.schema.target
        return target.encode(self.test) if target.labels else self.test.numbers(target.name)

    def predict(self, options: PredictOptions) -> pd.DataFrame:
        """The test rows' predictions under these options. No row votes on itself."""
        if not self.folds:
            return predict(self.training, self.test, options, self.own_positions)
        parts = [
            predict(training, self.test.take(places), options).set_axis(places)
            for training, places in self.folds
        ]
        frame = pd.concat(parts).sort_index()
        return frame.fillna(dict.fromkeys(frame.filter(regex="^_p_"), 0.0))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        has_labels = bool(self.training.schema.target.labels)
        return self.predict({"interval": None if has_labels else self.interval})

    @cached_property
    def scores(self) -> pd.DataFrame:
        with collecting_notices():  # New groups are unlike all stored rows, as they should be.
            others = [
                each.scores.rename(lambda method, on=each.tested_on: f"{method}, {on}")
                for each in self.others
            ]
        target, weights = self.training.schema.target, self.training.schema.named_weights
        equal = {name: float(weight > 0) for name, weight in weights.items()}
        with collecting_notices():
            plain = self.predict({"weights": equal, "kernel": "uniform"})
        known = self.training.targets[~np.isnan(self.training.targets)]
        if target.labels:
            shares = np.bincount(known.astype(np.int64), minlength=len(target.labels)) / len(known)
            constant = {f"_p_{name}": p for name, p in zip(target.labels, shares, strict=True)}
        else:
            constant = {"_prediction": target.decode(np.asarray(known.mean()))}
        methods = {
            "wsearch": self.predictions,
            "plain k-NN": plain,
            "constant": pd.DataFrame(constant, index=plain.index),
        }
        own = pd.DataFrame([self.score(frame) for frame in methods.values()], list(methods))
        scores = pd.concat([own, *others]).rename_axis("method")
        tested_on = [each.tested_on for each in (self, *self.others) for _ in methods]
        return scores.drop(columns="tested_on", errors="ignore").assign(tested_on=tested_on)

    def score(self, predictions: pd.DataFrame) -> dict[str, float]:
        target = self.training.schema.target
        if not target.labels:
            return number_scores(predictions, self.actual)
        names = [f"_p_{label}" for label in target.labels]
        probabilities = predictions.reindex(columns=names, fill_value=0.0).to_numpy()
        winners: Any = probabilities.argmax(axis=1)
        if "_prediction" in predictions:
            winners = target.encode(Table(predictions["_prediction"].to_frame(target.name)))
        return label_scores(probabilities, winners, self.actual)

    def thinned(self, most: int) -> Evaluation:
        """On at most so many of the test rows."""
        if (step := len(self.test) // most + 1) == 1:
            return self
        folds = (_Fold(rows, places[places % step == 0] // step) for rows, places in self.folds)
        return replace(
            self,
            test=self.test.take(slice(None, None, step)),
            own_positions=None if self.own_positions is None else self.own_positions[::step],
            folds=tuple(folds),
        )

    def __repr__(self) -> str:
        return f"On {len(self.test):,} held-out rows:\n{self.scores.to_string()}"


def evaluate(
    rows: LocalRows,
    source: Source | None,
    options: EvaluateOptions,
    seed: int,
    progress: Progress | None,
) -> Evaluation:
    rows = validated(rows, options)
    evaluator = _Evaluator(options, seed, progress)
    if source is not None:
        return evaluator.on_table(rows, source)
    others = []
    for validation in (
        likely_validations(rows) if not any(rows.schema.definition.validation) else []
    ):
        try:
            others.append(evaluator.on_held_out(rows, validation))
        except InputError:
            continue  # Too few rows for a score that nobody asked for
    return evaluator.on_held_out(rows, rows.schema.definition.validation, tuple(others))


class _Evaluator(NamedTuple):
    options: EvaluateOptions
    seed: int
    progress: Progress | None

    @property
    def _interval(self) -> float:
        interval = self.options.get("interval")
        return 0.9 if interval is None else interval

    def on_held_out(
        self, rows: LocalRows, validation: Validation, others: tuple[Evaluation, ...] = ()
    ) -> Evaluation:
        """`validation` only parts the rows. The index predicts them as it is set up to."""
        usable = ~np.isnan(rows.targets)
        if usable.sum() < _FEWEST_ROWS:
            raise InputError(
                f"Holding rows out needs at least {_FEWEST_ROWS} with a target. Pass a test table."
            )
        ties = Ties.of(rows.redefined(validation=validation))
        kept, held_out = splits(ties, usable, 1, _MOST_HELD_OUT, self.seed)[0]
        test = rows.table.take(held_out)
        training = _admitting(self._trained(rows, kept), test)
        test = _comparable(training, test)
        return Evaluation(training, test, self._interval, validation.tested_on, others)

    def on_table(self, rows: LocalRows, source: Source) -> Evaluation:
        schema = rows.schema
        table = read_table(source, schema.reading(self.options))
        cells = query_cells(schema, table, (), table.options)
        assert isinstance(cells, Table)
        if schema.target.name not in cells.columns:
            raise InputError(
                f"{table.source or 'The test table'} lacks the target, "
                f"{quoted(schema.target.name)}."
            )
        rows = _admitting(rows, cells)
        training = self._weighted(rows)
        test = _comparable(
            training, cells.take(np.flatnonzero(~np.isnan(schema.target.encode(cells))))
        )
        own, name = _stored_positions(rows, test), table.source or "the test table"
        if own is None:
            return Evaluation(training, test, self._interval, name)
        name += ", each row without itself"
        ties, is_tested = Ties.of(rows), np.isin(np.arange(len(rows)), own)
        if schema.definition.before_tuning is None and ties.groups is ties.copies is ties.times:
            return Evaluation(training, test, self._interval, name, own_positions=own)
        # Tuning has seen these rows, or others would vouch for them, so they go a fifth at a time.
        folds = [_Fold(training, np.flatnonzero(own < 0))] if (own < 0).any() else []
        for kept, held_out in splits(ties, is_tested, len(rows), len(rows), self.seed):
            places = np.flatnonzero(np.isin(own, held_out))
            folds.append(_Fold(_admitting(self._trained(rows, kept), test.take(places)), places))
        scored = np.sort(np.concatenate([fold.places for fold in folds]))  # Not the earliest rows
        folds = [fold._replace(places=scored.searchsorted(fold.places)) for fold in folds]
        return Evaluation(training, test.take(scored), self._interval, name, folds=tuple(folds))

    def _trained(self, rows: LocalRows, kept: Ints) -> LocalRows:
        """These rows alone. A tuned index has seen the others, so it is tuned again."""
        definition, table = rows.schema.definition, rows.table.take(kept)
        if definition.before_tuning is None:
            return self._weighted(fitted_rows(definition, table))
        untuned = fitted_rows(definition.untuned(), table)
        return self._weighted(retuned(untuned, definition.pinned, {}, self.seed, self.progress)[0])

    def _weighted(self, rows: LocalRows) -> LocalRows:
        weights = self.options.get("weights")
        return rows if weights is None else LocalRows(rows.schema.weighted(weights), rows.table)


def _admitting(rows: LocalRows, test: Table) -> LocalRows:
    """A test row may have more tags than the packing of these rows has room for."""
    with collecting_notices():
        space = rows.schema.space.admitting(test)
    if space is rows.schema.space:
        return rows
    return LocalRows(replace(rows.schema, space=space), rows.table, rows.row_labels)


def _comparable(rows: LocalRows, test: Table) -> Table:
    """Without the test rows that have nothing to compare."""
    with collecting_notices():
        blank = rows.schema.space.encode(test, rows.schema.weights > 0)[1]
    if blank is not None and not blank.all():
        test = test.take(np.flatnonzero(~blank.all(axis=1)))
    if not len(test):
        raise InputError(
            f"No test row has a value for the target, {quoted(rows.schema.target.name)}."
        )
    return test


def _stored_positions(rows: LocalRows, test: Table) -> Ints | None:
    """Where each test row is stored, or -1. None if none is.

    A row is the same if its features and target are, and its id too if the table has that column.
    With no ids, in a table where most rows have an equal, that is chance unless all test rows do.
    """
    schema, name = rows.schema, rows.schema.definition.id
    if (voters := rows.voters(EVERYTHING, schema.weights[schema.space.owners] > 0)) is None:
        return None
    stored, everyone = voters.stored, np.flatnonzero(~np.isnan(rows.targets))
    with collecting_notices():
        hashes = stored.hashes_of(schema.space.encode(test)[0], schema.target.encode(test))
    distinct, first = np.unique(stored.hashes, return_index=True)
    at = distinct.searchsorted(hashes).clip(max=len(distinct) - 1)
    own = np.where(distinct[at] == hashes, everyone[first[at]], -1)
    if name in test.columns:
        named = rows.ids.find(test.frame[name].tolist())
        alike = stored.hashes[everyone.searchsorted(named).clip(max=len(everyone) - 1)] == hashes
        own = np.where((named >= 0) & alike, named, -1)
    elif (own >= 0).mean() < 0.99 and 2 * len(distinct) < len(everyone):
        return None
    return own if (own >= 0).any() else None
