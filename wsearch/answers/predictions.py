"""A request to its predictions."""

import functools
import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wsearch.answers.frames import frame_of, report_recall
from wsearch.answers.prediction_evidence import fetch, with_evidence
from wsearch.answers.prediction_models import Part, parts_of
from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import quoted
from wsearch.common.notices import notice_logger
from wsearch.engines.options import EngineOptions
from wsearch.engines.planner import SMALL_BATCH
from wsearch.engines.points import lower_recall
from wsearch.predict.choose_settings import KS
from wsearch.predict.examples import excluding
from wsearch.predict.model import Answer, Evidence
from wsearch.predict.settings import Settings
from wsearch.query.predict_options import PredictOptions
from wsearch.query.read_queries import Queries
from wsearch.query.request import Request, read_request
from wsearch.rows.interface import Rows
from wsearch.rows.local import LocalRows
from wsearch.space.weights import resolve_weights
lazy from wsearch.query.rules import NO_RULES

logger = notice_logger(__name__)

_EXTREME = 4  # Standard deviations


def most_voters(n_rows: int, options: Mapping[str, Any]) -> int:
    """About how many rows vote on each query, ties aside."""
    return int(options.get("k") or (n_rows if options.get("bandwidth") else KS[-1]))


def predict_stored(rows: LocalRows, positions: Ints, given: PredictOptions) -> pd.DataFrame:
    """These rows, each without itself. Several get `_query_id`."""
    frame = predict(rows, rows.as_queries(positions), given, positions)
    if len(positions) > 1:
        name, is_explained = rows.schema.definition.id, "_query" in frame
        own = positions[frame["_query"]] if is_explained else positions
        frame.insert(int(is_explained), "_query_id", rows.columns_at(own, [name])[name])
    return frame


def predict(
    rows: Rows, queries: Queries, given: PredictOptions, own_positions: Ints | None = None
) -> pd.DataFrame:
    """`rows` must already have the target that `given` names, if it names one."""
    asked = Settings.asked(
        given.get("kernel"), given.get("k"), given.get("bandwidth"), given.get("degree")
    )
    request, weights = _read(rows, queries, given, own_positions)
    level, explain = given.get("interval"), given.get("explain")
    options = request.engine._replace(is_one_off=request.batch.size < SMALL_BATCH)
    target, n = rows.schema.target, request.batch.size
    _check_level(level, target.name, has_labels=bool(target.labels))
    if asked and (tuned := rows.schema.definition.settings) and tuned.adjusted:
        logger.warning(
            "The tuned adjustments are not applied if you give k, bandwidth, kernel or degree. "
            "To apply them, leave those out."
        )
    limits.check("Cells in the result", n * target.outcomes.width, limits.RESULT_CELLS)
    predicted = np.full((n, target.outcomes.n_labels or 1), np.nan)
    winners, bounds, culprits = np.zeros(n), np.full((2, n), np.nan), np.full(n, -1)
    evidence: list[Evidence] = []
    recall = None
    for part in parts_of(rows, request, weights, asked, options):
        which, batch, blank, _, model = part
        answer = model.predict(batch, options, for_intervals=level is not None)
        recall = lower_recall(recall, answer.recall)
        logger.info("Prediction: %s.", model.settings)
        predicted[which], winners[which] = answer.fit.predicted, answer.labels
        culprits[which] = _culprits(rows, part, answer, options)
        if level is not None:
            bounds[:, which] = model.bounds(batch, answer, blank, level, options)
        if explain:
            heard = model.evidence(batch, options, functools.partial(fetch, rows))
            evidence += [each._replace(queries=which[each.queries]) for each in heard]

    unanswered = np.isnan(predicted[:, 0])
    winners[unanswered], bounds[:, unanswered], culprits[unanswered] = np.nan, np.nan, -1
    columns = {"_prediction": target.decode(winners if target.labels else predicted[:, 0])}
    if level is not None:
        columns["_lower"], columns["_upper"] = target.decode(bounds)
    columns |= {f"_p_{label}": predicted[:, code] for code, label in enumerate(target.labels)}
    columns["_far"] = (culprits >= 0) | unanswered
    report_recall(recall, options.recall)
    _report(rows, culprits, int(unanswered.sum()) - request.n_idle, int(np.isinf(bounds[1]).sum()))
    if explain:
        columns = with_evidence(rows, columns, evidence)
    frame = frame_of(columns, rows.cache, recall)
    if isinstance(queries, pd.DataFrame) and not explain:
        frame.index = queries.index  # So that assigning a column back lines up
    return frame


def _read(
    rows: Rows, queries: Queries, given: PredictOptions, own_positions: Ints | None
) -> tuple[Request, Floats]:
    """The request, and the features' weights before the queries' blanks."""
    schema = rows.schema
    request = read_request(schema, rows.row_labels, queries, given, own_positions)
    weights = resolve_weights(
        schema.space, given.get("weights"), schema.weights, request.batch.size
    )
    reads_target = [schema.target.name in kind.columns for kind in schema.definition.kinds]
    if weights[:, reads_target].any():
        raise InputError(f"{quoted(schema.target.name)} is the target, so it cannot have a weight.")
    if own_positions is not None and request.cells is not None:
        rule_set, rules = request.row_filter.rules or NO_RULES, request.batch.rules
        if not rule_set.leaves_out:
            request = request._replace(
                batch=request.batch._replace(rules=excluding(rules, own_positions)),
                row_filter=replace(request.row_filter, rules=rule_set._replace(leaves_out=True)),
            )
    return request, weights


def _culprits(rows: Rows, part: Part, answer: Answer, options: EngineOptions) -> Ints:
    """The feature that makes each query far, or -1 if it is not far."""
    space, batch, plain = rows.schema.space, part.batch, part.plain
    is_compared = space.by_feature(batch.weights) > 0
    outlying = space.outlying(batch.queries) & is_compared
    culprits = np.where(outlying.any(axis=1), outlying.argmax(axis=1), -1)
    nearest = answer.fit.nearest if part.model is plain else plain.nearest(batch, options)
    if len(others := np.flatnonzero(plain.is_far(nearest) & (culprits < 0))):
        costs = plain.nearest_costs(batch.take(others), options)
        # An extreme value draws in a nearest row that is odd in other ways, which are not to blame.
        oddness = (space.sq_z_scores(batch.queries) * is_compared)[others]
        is_extreme = oddness.max(axis=1, keepdims=True) > _EXTREME**2
        culprits[others] = np.where(is_extreme, oddness, space.by_feature(costs)).argmax(axis=1)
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


def _check_level(level: float | None, target: str, *, has_labels: bool) -> None:
    if level is None:
        return
    if has_labels:
        raise InputError(
            f"{quoted(target)} is a category, so it has probabilities and no interval."
        )
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise InputError(f"interval must be between 0 and 1, like 0.9, not {level!r}.")
