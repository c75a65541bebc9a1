"""A request to its predictions. Each set of rows and of weights in force gets its own model."""

import numbers
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from wsearch.answers.frames import frame_of, report_recall
from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.common.notices import notice_logger
from wsearch.engines.options import EngineOptions
from wsearch.engines.planner import SMALL_BATCH
from wsearch.engines.points import Batch, lower_recall
from wsearch.predict.model import Evidence, Model
from wsearch.predict.selection import KS
from wsearch.predict.settings import Settings
from wsearch.query.cells import Queries
from wsearch.query.predict_options import PredictOptions
from wsearch.query.request import Request, read_request
from wsearch.query.row_filter import EVERYTHING, RowFilter
from wsearch.rows.interface import Rows

logger = notice_logger(__name__)

_MODEL_BYTES = 100_000  # Its calibration


def _model(
    rows: Rows, row_filter: RowFilter, weights: Floats, settings: Settings, options: EngineOptions
) -> Model | None:
    def calibrate() -> Model | None:
        voters = rows.voters(row_filter, weights > 0)
        exact = options._replace(engine="auto") if options.engine == "ivf" else options
        return Model(voters, weights.copy(), settings, exact) if voters else None

    def size(model: Model | None) -> int:
        """A model keeps its voters alive, and those of a filter are a copy."""
        return _MODEL_BYTES + (model.voters.n_bytes if model and row_filter != EVERYTHING else 0)

    return rows.cache.get(("model", row_filter, weights.tobytes(), settings), calibrate, size)


def _models_for(
    rows: Rows, request: Request, asked: Settings | None, options: EngineOptions
) -> Iterator[tuple[Ints, Batch, Model | None]]:
    schema = rows.schema
    tuned = schema.definition.settings or Settings()
    usual = schema.weights[schema.space.owners]
    for which, row_filter in request.groups if request.batch.size else []:
        places = np.arange(request.batch.size)[which]
        for some, batch in request.batch.take(which).by_weights():
            weights = batch.weights[0]
            as_tuned = ((weights == usual) | (weights == 0)).all()
            settings = asked or (tuned if as_tuned else tuned.reopened())
            yield places[some], batch, _model(rows, row_filter, weights, settings, options)


def most_voters(n_rows: int, options: Mapping[str, Any]) -> int:
    """About how many rows vote on each query, ties aside."""
    return int(options.get("k") or (n_rows if options.get("bandwidth") else KS[-1]))


def predict(rows: Rows, queries: Queries, given: PredictOptions) -> pd.DataFrame:
    asked = Settings.asked(
        given.get("kernel"), given.get("k"), given.get("bandwidth"), given.get("degree")
    )
    request = read_request(rows.schema, rows.row_labels, queries, given)
    level, explain = given.get("interval"), given.get("explain")
    options = request.engine._replace(is_one_off=request.batch.size < SMALL_BATCH)
    target, n = rows.schema.target, request.batch.size
    _check_level(level, target.name, has_labels=bool(target.labels))
    limits.check("Cells in the result", n * target.outcomes.width, limits.RESULT_CELLS)
    predicted = np.full((n, target.outcomes.n_labels or 1), np.nan)
    winners, half_widths, culprits = np.full(n, np.nan), np.full(n, np.nan), np.full(n, -1)
    evidence, recall = [], None
    for which, batch, model in _models_for(rows, request, asked, options):
        if model is None:
            continue
        answer = model.predict(batch, options, for_intervals=level is not None)
        recall = lower_recall(recall, answer.recall)
        logger.info("Prediction: %s.", model.settings)
        predicted[which], winners[which] = answer.fit.predicted, answer.labels
        culprits[which] = _culprits(rows, model, batch, model.is_far(answer), options)
        if level is not None:
            half_widths[which] = model.half_widths(answer, level)
        if explain:
            heard = model.evidence(batch, options)
            evidence.append(heard._replace(queries=which[heard.queries]))

    unanswered = np.isnan(winners)
    columns = {"_prediction": target.decode(winners if target.labels else predicted[:, 0])}
    if level is not None:
        columns["_lower"] = target.decode(predicted[:, 0] - half_widths)
        columns["_upper"] = target.decode(predicted[:, 0] + half_widths)
    columns |= {f"_p_{label}": predicted[:, code] for code, label in enumerate(target.labels)}
    columns["_far"] = (culprits >= 0) | unanswered
    report_recall(recall, options.recall)
    _report(
        rows, culprits, int(unanswered.sum()) - request.n_idle, int(np.isinf(half_widths).sum())
    )
    if explain:
        columns = _with_evidence(rows, columns, evidence)
    frame = frame_of(columns, rows.cache, recall)
    if isinstance(queries, pd.DataFrame) and not explain:
        frame.index = queries.index  # So that assigning a column back lines up
    return frame


def _culprits(rows: Rows, model: Model, batch: Batch, far: Any, options: EngineOptions) -> Ints:
    """The feature that makes each query far, or -1 if it is not far."""
    space = rows.schema.space
    outlying = space.outlying(batch.queries) & (space.by_feature(model.weights) > 0)
    culprits = np.where(outlying.any(axis=1), outlying.argmax(axis=1), -1)
    if len(others := np.flatnonzero(far & (culprits < 0))):
        culprits[others] = space.by_feature(
            model.nearest_costs(batch.take(others), options)
        ).argmax(axis=1)
    return culprits


def _report(rows: Rows, culprits: Ints, n_unanswered: int, n_unbounded: int) -> None:
    def some(count: int) -> str:
        return "the query" if len(culprits) == 1 else f"{count:,} of {len(culprits):,} queries"

    if n_far := int((culprits >= 0).sum()):
        name = rows.schema.space.names[np.bincount(culprits[culprits >= 0]).argmax()]
        logger.warning(
            "Nothing stored is similar to %s, mainly because of %s. Check its value and units.",
            some(n_far),
            quoted(name),
        )
    if n_unanswered:
        logger.warning(
            "No row with a target matches %s, so there is no prediction.", some(n_unanswered)
        )
    if n_unbounded:
        logger.warning(
            "Too few rows match %s to bound an interval at this level.", some(n_unbounded)
        )


def _with_evidence(rows: Rows, answers: dict[str, Any], parts: list[Evidence]) -> dict[str, Any]:
    nothing = Evidence(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))
    heard = Evidence(*map(np.concatenate, zip(nothing, *parts, strict=True)))
    order = np.lexsort((heard.positions, heard.distances, heard.queries))
    queries, positions, distances, influences = Evidence._make(each[order] for each in heard)
    ranks = np.arange(len(queries)) - np.searchsorted(queries, queries) + 1
    return (
        {"_query": queries, "_rank": ranks, "_distance": distances, "_influence": influences}
        | rows.columns_at(positions, rows.schema.empty.columns)
        | {name: values.take(queries) for name, values in answers.items()}
    )


def _check_level(level: float | None, target: str, *, has_labels: bool) -> None:
    if level is None:
        return
    if has_labels:
        raise InputError(
            f"{quoted(target)} is a category, so it has probabilities and no interval."
        )
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise InputError(f"interval must be between 0 and 1, like 0.9, not {level!r}.")
