"""Learn an adjuster from some stored rows, and plain weights that agree with it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Ints
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch
from wsearch.engines.rules import Keys
from wsearch.predict.examples import Examples
from wsearch.predict.learned.adjuster import Adjuster, BoundAdjuster, cells_of
from wsearch.predict.learned.member import NEIGHBOURS, Member
from wsearch.predict.learned.terms import Curve, Design, Directions, Levels, Source, Term
from wsearch.predict.voters import searcher_of
from wsearch.validate.descent import Problem, learn_distance
from wsearch.validate.regression import MOST_COLUMNS, Response, fit_curves, fit_pairs

MOST_LABELS = 8  # Each takes a fit of its own. With more, the commonest give only the weights.
_MOST_LEVELS = 200
_MOST_REPEATS = 8.0  # A larger group tells more than one row would, as its rows differ.
_LEAST_WEIGHT = 0.001  # A weight of 0 would stay 0 at the next tuning.


class Effort(NamedTuple):
    n_waves: int
    n_refits: int
    n_searches: int


FULL = Effort(24, 6, 6)
QUICK = Effort(12, 3, 1)  # For the held-out check, which therefore errs on the low side


class Lesson(NamedTuple):
    """Rows to learn from, in random order, with the keys that their rules refer to."""

    rows: Examples
    keys: Keys | None
    groups: Ints | None  # Numbered from 0


def learn(
    lesson: Lesson, blank: BoundAdjuster, effort: Effort, seed: int, on_step: Callable[[], None]
) -> tuple[Adjuster, Floats, Floats]:
    """The adjuster, each term's part of its D^2, and some rows' errors when left out.

    `blank` says only how to read the rows.
    """
    rows, rng = lesson.rows, np.random.default_rng(seed)
    terms = _fitted_terms(blank.sources, rows, effort.n_waves)
    learned = Adjuster([source.place for source in blank.sources], terms, [], blank.labels)
    bound = BoundAdjuster(learned, blank.sources, blank.labels, blank.origin, blank.unit)
    design, parts = Design(terms, bound.lines(rows.values, rows.filled)), np.zeros(len(terms))
    repeats, errors = 1.0, np.zeros(rows.size)
    if lesson.groups is not None:
        repeats = min(rows.size / (lesson.groups.max() + 1), _MOST_REPEATS)
    for label in labels_to_learn(blank.labels, rows.targets):
        targets, fits = bound.targets(label, rows.targets), {}
        for scale, has_pairs in zip(_scales(label, targets), (True, False), strict=True):
            scaled, unit, sized = _standardised(scale, targets)
            if scale not in fits:
                n_refits = effort.n_refits + 2 * (label is not None)
                fits[scale] = fit_curves(design, Response(scaled, bool(label), repeats), n_refits)
            surface, ridge = fits[scale]
            if has_pairs:
                surface, ridge = fit_pairs(design, ridge, effort.n_refits)
            axes = surface.axes(design)
            problem = Problem(
                scale, unit if scale == "log" else 1.0, sized, lesson.groups, _search(lesson)
            )
            weights, (trust, prior, gain), own_errors = learn_distance(
                problem, design, axes, ridge, effort.n_searches, rng
            )
            dials = float(trust * unit), float(np.exp(prior) / 4), float(np.exp(gain))
            learned.members.append(Member(scale, label, surface, weights, *dials))
            parts += _parts(learned.members[-1], design, axes)
            errors += own_errors * (targets.mean() if scale == "log" else unit)
            on_step()
    return learned, parts, np.abs(errors)


def labels_to_learn(labels: list[str], targets: Floats) -> list[str | None]:
    """None stands for a number. Of two labels, one is enough."""
    if len(labels) <= 2:
        return [labels[-1] if labels else None]
    commonest = np.argsort(-np.bincount(targets.astype(int), minlength=len(labels)), kind="stable")
    return [labels[code] for code in commonest[: MOST_LABELS if len(labels) <= MOST_LABELS else 3]]


def plain_weights(parts: Floats) -> Floats:
    """Weights that average 1, to three digits."""
    weights = np.maximum(parts / (parts.mean() or 1), _LEAST_WEIGHT)
    return np.array([float(f"{weight:.3g}") for weight in weights])


def _fitted_terms(sources: list[Source], rows: Examples, most_waves: int) -> list[Term]:
    n_categories = sum(source.levels is not None for source in sources)
    n_waves = int(np.clip(MOST_COLUMNS // max(len(sources) - n_categories, 1), 2, most_waves))
    n_levels = int(np.clip(MOST_COLUMNS // max(n_categories, 1), 2, _MOST_LEVELS))
    terms: list[Term] = []
    for source in sources:
        cells = cells_of(source, rows.values, rows.filled)
        known = cells[~np.isnan(cells[:, 0])]
        if source.levels is not None:
            terms.append(Levels.fit(cells, source.levels, n_levels))
        else:
            terms.append(
                Curve.fit(known, n_waves) if cells.shape[1] == 1 else Directions.fit(known, source)
            )
    return terms


def _scales(label: str | None, targets: Floats) -> tuple[str, str]:
    """Of the member with pairs, and of the one without."""
    if label is not None:
        return "logit", "logit"
    is_multiplicative = targets.min() > 0 and _skew(np.log(targets)) < _skew(targets)
    return "plain", "log" if is_multiplicative else "plain"


def _skew(values: Floats) -> float:
    return abs(float(np.mean(((values - values.mean()) / (values.std() or 1)) ** 3)))


def _standardised(scale: str, targets: Floats) -> tuple[Floats, float, Floats]:
    """What the surface fits, its unit on that scale, and the targets at a size near 1."""
    if scale == "logit":
        return targets, 1.0, targets
    scaled = np.log(targets) if scale == "log" else targets
    unit = float(scaled.std()) or 1.0
    standard = (scaled - scaled.mean()) / unit
    return standard, unit, targets / targets.mean() if scale == "log" else standard


def _search(lesson: Lesson) -> Callable[[Floats, Floats, Ints, Floats], Ints]:
    k, rules = min(NEIGHBOURS, max(lesson.rows.size // 2, 1)), lesson.rows.rules

    def voters(stored: Floats, asked: Floats, places: Ints, weights: Floats) -> Ints:
        batch = Batch(asked, weights[None], rules=rules and rules.take(places))
        searcher = searcher_of(stored, weights, lesson.keys)
        found = searcher.search(batch, min(k + 1, len(stored)), EngineOptions()).positions
        found = np.column_stack([found, np.full(len(found), -1)])
        is_past_self = (found == places[:, None]).cumsum(axis=1)[:, :k] > 0
        return np.where(is_past_self, found[:, 1 : k + 1], found[:, :k])

    return voters


def _parts(member: Member, design: Design, axes: Floats) -> Floats:
    """Each term's part of the mean D^2. That of the height goes by the sizes of the terms."""
    costs, n_lines = member.weights * axes.var(axis=0), len(design.line_terms)
    sizes = member.surface.parts(design)[1].var(axis=0)
    parts = costs[n_lines:-1] + np.bincount(design.line_terms, costs[:n_lines], len(sizes))
    # A search by plain weights cannot adjust, so what the surface does has to count as well.
    return np.asarray(0.5 * parts / (parts.sum() or 1) + sizes / (sizes.sum() or 1))
