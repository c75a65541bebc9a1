"""`tune`, in the user's names and units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Floats
from wsearch.common.errors import InputError
from wsearch.common.names import as_list
from wsearch.predict.settings import Settings
from wsearch.predict.voters import Examples, LocalVoters
from wsearch.query.row_filter import EVERYTHING
from wsearch.rows.local import LocalRows
from wsearch.space.weights import feature_place
from wsearch.validate import folds as tuning
from wsearch.validate.gradient_descent import Problem

_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. The errors are on rows that it did not learn from."""

    weights: dict[str, float]  # Those now in force: the old ones unless `improved`
    settings: Settings | None
    metric: str  # "RMSE" or "log loss"
    before: float
    after: float
    n_held_out: int
    improved: bool


def retuned(
    rows: LocalRows, keep: Sequence[str] | str, seed: int, progress: tuning.Progress | None
) -> tuple[LocalRows, Tuning]:
    """The rows under the better of the old and the learned settings, and the report."""
    schema = rows.schema
    space, target, old = schema.space, schema.target, schema.weights
    # A weight of 0 says to ignore the column, which is as much a decision as pinning it.
    free = (old > 0) & np.array([any(feature.inverse_scales) for feature in space.features])
    pinned = [feature_place(space, name, "keep") for name in as_list(keep)]
    free[pinned] = False
    limits.check(
        "Features to tune", int((old > 0).sum()), limits.TUNED_FEATURES, "Give the others weight 0."
    )
    everyone = rows.voters(EVERYTHING, old[space.owners] > 0)
    examples = everyone.examples.usable(old[space.owners]) if everyone else None
    if examples is None or len(examples.targets) < _FEWEST_ROWS:
        raise InputError(f"Tuning needs at least {_FEWEST_ROWS} rows with a target.")

    def voters_of(some: Examples, weights: Floats) -> LocalVoters:
        return LocalVoters(
            schema.searcher(schema.points(some.values)), weights > 0, some, target.outcomes
        )

    # Learning starts from equal weights: earlier learned ones have seen the held-out rows.
    problem = Problem(np.where(free, 1.0, old), free, space.owners)
    before = old, schema.definition.settings or Settings()
    found = tuning.tune(
        examples, voters_of, problem, before, seed, progress or (lambda done, steps: None)
    )
    losses = found.loss_before, found.loss_after
    errors = losses if target.labels else [math.sqrt(loss) * target.unit for loss in losses]
    if found.is_better:
        untuned = np.where(free, schema.definition.before_tuning or old, old)
        rows = rows.redefined(
            weights=tuple(found.weights.tolist()),
            settings=found.settings,
            before_tuning=tuple(untuned.tolist()),
            pinned=tuple(space.names[place] for place in pinned),
        )
    return rows, Tuning(
        rows.schema.named_weights,
        rows.schema.definition.settings,
        "log loss" if target.labels else "RMSE",
        errors[0],
        errors[1],
        found.n_held_out,
        found.is_better,
    )
