"""Which model answers each query. Rows, rules and weights decide, and the models are cached."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.planner import is_loaded
from wsearch.engines.points import Batch
from wsearch.predict.calibration import Calibration
from wsearch.predict.learned.adjuster import Adjuster, BoundAdjuster
from wsearch.predict.learned.blend import Blend
from wsearch.predict.learned.emphasis import Emphasis
from wsearch.predict.learned.model import AdjustedModel
from wsearch.predict.learned.placing import Placer
from wsearch.predict.learned.terms import Source
from wsearch.predict.model import Model
from wsearch.predict.reweighted import Reweighted, grid_centre
from wsearch.predict.settings import Settings
from wsearch.query.request import Request
from wsearch.query.row_filter import RowFilter
from wsearch.rows.interface import Rows
from wsearch.rows.voting import validation_rules
from wsearch.schema.schema import Schema
from wsearch.space.features import CategoryFeature
from wsearch.space.tags import Tags
lazy from wsearch.query.rules import NO_RULES, Rule

_MODEL_BYTES = 400_000  # Its calibration
_ROWS_AN_AXIS = 200
_SPARSE = 3  # A query that gives no more than one feature in this many is calibrated for itself.
_FEWEST_BLANKS, _LEAST_BLANK_SHARE = 20, 0.01  # To learn from stored rows what a blank means


class Part(NamedTuple):
    """Queries that one model answers."""

    which: Ints
    batch: Batch
    blank: Bools  # (n_queries, n_features): those that have a weight, and no single value
    plain: Model
    model: Model | AdjustedModel | Blend


class _Choice(NamedTuple):
    row_filter: RowFilter
    weights: bytes  # For each feature
    asked: Settings | None
    hides: bool  # Whether to calibrate on rows with values blanked out


def parts_of(
    rows: Rows, request: Request, given: Floats, asked: Settings | None, options: EngineOptions
) -> Iterator[Part]:
    """`given` has the features' weights before blanks. Only a query itself decides its model."""
    schema, batch = rows.schema, request.batch
    space, tuned = schema.space, schema.definition.settings or Settings()
    places = np.arange(batch.size) if request.idle is None else np.flatnonzero(~request.idle)
    if not len(places):
        return
    shape = batch.size, len(space.names)
    known = np.broadcast_to(space.by_feature(batch.weights) > 0, shape)
    blank = (given > 0) & ~known
    has_range: Any = np.zeros(batch.size, bool)
    if batch.highs is not None:
        ranges = space.by_feature(batch.highs != batch.queries) > 0
        blank, has_range = blank | ranges, ranges.any(axis=1)
    is_sparse = _SPARSE * known.sum(axis=1) <= (given > 0).sum(axis=1)
    hides = (blank & ~often_blank(rows)).any(axis=1) & (~is_sparse | has_range)
    sorts = np.zeros((1, 2))
    if blank.any():
        given, sorts = given * (known | ~is_sparse[:, None]), np.column_stack([hides, is_sparse])
    keys = Batch(np.empty((len(places), 0)), np.column_stack(_aligned(given, sorts, places)))
    for some, own in keys.by_weights():
        weights, (hide, sparse), which = own.weights[0, :-2], own.weights[0, -2:], places[some]
        choice = _Choice(request.row_filter, weights.tobytes(), asked, bool(hide))
        if plain := _plain(rows, choice, options):
            is_adjusted = tuned.adjusted and not (asked or sparse)
            model = _adjusted(rows, choice, plain, options) if is_adjusted else plain
            taken = batch if len(which) == batch.size else batch.take(which)
            if (taken.weights == taken.weights[0]).all():
                taken = taken._replace(weights=taken.weights[:1])
            yield Part(which, taken, blank[which], plain, model)


def usual_model(rows: Rows) -> Model | AdjustedModel | Blend:
    """The model for a query that lacks nothing, under the index's own weights and settings."""
    weights = rows.schema.weights[None]
    by_axis = weights[:, rows.schema.space.owners]
    request = Request(Batch(by_axis, by_axis), EngineOptions())
    return next(parts_of(rows, request, weights, None, request.engine)).model


def _aligned(first: Floats, second: Floats, places: Ints) -> list[Floats]:
    """Both with one row, or both with a row for each of `places`."""
    if len(first) == len(second) == 1:
        return [first, second]
    return [each[places if len(each) > 1 else places * 0] for each in (first, second)]


def often_blank(rows: Rows) -> Bools:
    counts = np.array([feature.n_blank for feature in rows.schema.space.features])
    return counts >= max(_FEWEST_BLANKS, _LEAST_BLANK_SHARE * len(rows))


def _centred(schema: Schema, choice: _Choice) -> _Choice:
    """With the weights to calibrate on. A caller's bandwidth has a meaning only under its own."""
    if choice.asked and choice.asked.bandwidth:
        return choice
    centre = grid_centre(np.frombuffer(choice.weights), schema.weights)
    return choice._replace(weights=centre.tobytes())


def _plain(rows: Rows, choice: _Choice, options: EngineOptions) -> Model | None:
    centred = _centred(rows.schema, choice)
    model = _calibrated(rows, centred, options)
    if model is None or centred.weights == choice.weights:
        return model
    return Reweighted(model, np.frombuffer(choice.weights)[rows.schema.space.owners])


def _calibrated(rows: Rows, choice: _Choice, options: EngineOptions) -> Model | None:
    schema, row_filter = rows.schema, choice.row_filter

    def calibrate() -> Model | None:
        by_feature, tuned = np.frombuffer(choice.weights), schema.definition.settings or Settings()
        weights = by_feature[schema.space.owners]
        if not (voters := rows.voters(row_filter, weights > 0)):
            return None
        judged = _for_stored_rows(row_filter, validation_rules(rows))
        judges = voters if judged == row_filter else rows.voters(judged, weights > 0)
        assert judges is not None
        is_quick = not ((by_feature == schema.weights) | (by_feature == 0)).all()
        exact = options._replace(engine="auto") if options.engine == "ivf" else options
        is_wide = len(rows) < _ROWS_AN_AXIS * np.count_nonzero(weights)
        if is_quick and is_wide and exact.engine == "auto" and is_loaded("scan", may_compile=False):
            exact = exact._replace(engine="scan")  # No tree for these weights would repay itself.
        hidden = (by_feature > 0) & ~often_blank(rows) if choice.hides else None
        calibration = Calibration(judges, schema.space, weights, exact, hidden, is_quick)
        # Settings that `tune` chose by leave-one-out stay in force when features are left out.
        usual = tuned.reopened() if tuned.adjusted or is_quick else tuned
        settings = choice.asked if choice.asked and not choice.asked.repeats(usual) else usual
        return Model(voters, settings, calibration)

    return rows.cache.get(("model", choice), calibrate, lambda _: _MODEL_BYTES)


def _for_stored_rows(row_filter: RowFilter, more: tuple[Rule, ...]) -> RowFilter:
    """With the index's own rules added. Calibration has its own way to leave a row out."""
    if not (more or row_filter.rules):
        return row_filter
    rules = row_filter.rules or NO_RULES
    rules = rules._replace(rules=rules.rules + more, leaves_out=False)
    return replace(row_filter, rules=rules if any(rules) else None)


def _adjusted(
    rows: Rows, choice: _Choice, plain: Model, options: EngineOptions
) -> AdjustedModel | Blend | Model:
    schema = rows.schema
    adjuster = rows.cache.get("adjuster", lambda: _bound(schema), lambda _: _MODEL_BYTES)
    places = adjuster.learned.places

    def emphasis_of(choice: _Choice) -> Emphasis:
        return Emphasis.of(np.frombuffer(choice.weights), schema.weights, places)

    def made(choice: _Choice, centre: AdjustedModel | None = None) -> AdjustedModel:
        unruled = choice._replace(row_filter=replace(choice.row_filter, rules=None))
        own, familiar = _plain(rows, choice, options), _plain(rows, unruled, options)
        assert own is not None
        placer = Placer(adjuster, emphasis_of(choice), often_blank(rows)[places])
        return AdjustedModel(own, familiar or own, placer, centre)

    emphasis, centred = emphasis_of(choice), _centred(schema, choice)
    if emphasis.plain_share == 1 or not adjuster.is_valid:
        return plain
    if not np.array_equal(emphasis.trust, emphasis_of(centred).trust):
        centred = choice  # Errors grow quickly as adjustments fade, so no other weights will do.
    model = rows.cache.get(("adjusted", centred), lambda: made(centred), lambda _: _MODEL_BYTES)
    model = model if centred.weights == choice.weights else made(choice, model)
    return Blend(model, emphasis.plain_share) if emphasis.plain_share else model


def _bound(schema: Schema) -> BoundAdjuster:
    learned = Adjuster.from_json(schema.definition.adjuster or {})
    sources = [source_of(schema, place) for place in learned.places]
    return BoundAdjuster(
        learned, sources, label_keys(schema), schema.target.origin, schema.target.unit
    )


def label_keys(schema: Schema) -> list[str]:
    feature = schema.target.feature
    return list(feature.levels) if isinstance(feature, CategoryFeature) else []


def source_of(schema: Schema, place: int) -> Source:
    feature, axes = schema.space.features[place], np.flatnonzero(schema.space.owners == place)
    if isinstance(feature, CategoryFeature):
        return Source(place, axes, list(feature.levels))
    axes = axes[: len(feature.moments.means)]  # Less the one that marks blanks
    if isinstance(feature.kind, Tags):  # The last axis is for tags that no row has.
        return Source(place, axes, tags=(*feature.kind.tags, ""), packing=feature.kind.packing)
    return Source(place, axes)
