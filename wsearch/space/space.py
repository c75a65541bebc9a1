"""All the features together: cells to the axes that engines search."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.common.names import Names
from wsearch.space import encoding
from wsearch.space.features import CategoryFeature, Feature, MeasuredFeature, SetFeature
from wsearch.space.kinds import Number
from wsearch.space.protocols import Cells


class Space:
    """Axes of numbers come first, in feature order, then packed sets, and then category codes."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = list(features)
        self.names = [feature.kind.name for feature in features]
        self.lookup = Names(self.names)
        self.places = {name: place for place, name in enumerate(self.names)}
        self.columns = list(dict.fromkeys(c for feature in features for c in feature.kind.columns))
        is_code = [isinstance(feature, CategoryFeature) for feature in features]
        is_set = [isinstance(feature, SetFeature) for feature in features]
        self.order = np.lexsort((is_set, is_code)).tolist()
        widths = [len(features[place].inverse_scales) for place in self.order]
        self.owners = np.repeat(self.order, widths)  # Each axis's feature
        self.inverse_scales = np.concatenate([features[p].inverse_scales for p in self.order])
        self.is_code = np.array(is_code)[self.owners]  # For each axis
        self.blank = np.concatenate([features[place].blank for place in self.order])
        # Then an array of the features is already the matrix of axes.
        self.is_plain = all(type(f.kind) is Number and not f.n_blank for f in features)

    @cached_property
    def first_axes(self) -> list[int]:
        return [int((self.owners == place).argmax()) for place in range(len(self.features))]

    @cached_property
    def expanded(self) -> Space:
        """With an axis for each tag, in place of packed sets."""
        return Space([f.expanded if isinstance(f, SetFeature) else f for f in self.features])

    def admitting(self, cells: Cells) -> Space:
        """One that can encode these cells, however many tags they have. Distances are the same."""
        features = [f.admitting(cells) if isinstance(f, SetFeature) else f for f in self.features]
        return self if features == self.features else Space(features)

    @property
    def origin(self) -> Floats:
        """The mean of each number axis, and 0 on the axes that mark blanks."""
        measured = (f for f in self.features if isinstance(f, MeasuredFeature))
        return np.array([x for f in measured for x in [*f.moments.means] + [0.0] * bool(f.n_blank)])

    @property
    def codes(self) -> list[Floats]:
        """The codes that stored rows have on each category axis."""
        categories = (f for f in self.features if isinstance(f, CategoryFeature))
        return [np.arange(-float(f.n_blank > 0), len(f.levels)) for f in categories]

    def encode(self, cells: Cells, wanted: Bools | None = None) -> tuple[Floats, Bools | None]:
        return encoding.encode(self, cells, wanted)

    def levels(self, name: str) -> list[str]:
        feature = self.features[self.places[self.lookup.find(name, "levels")]]
        if isinstance(feature, CategoryFeature):
            return list(feature.levels.values())
        return feature.kind.levels

    def outlying(self, values: Floats) -> Bools:
        """Which features of each row lie well outside everything stored."""
        outlying = np.zeros((len(values), len(self.features)), bool)
        for place, feature in enumerate(self.features):
            if isinstance(feature, MeasuredFeature):
                outlying[:, place] = feature.is_outlying(values[:, self.first_axes[place]])
        return outlying

    def sq_z_scores(self, values: Floats) -> Floats:
        """For each row and feature. A category or packed tags have none, and get 0."""
        scores = np.zeros((len(values), len(self.features)))
        for place, feature in enumerate(self.features):
            if not isinstance(feature, CategoryFeature | SetFeature) and feature.moments.variance:
                first, means = self.first_axes[place], feature.moments.means
                gaps = values[:, first : first + len(means)] - means
                scores[:, place] = np.square(gaps).sum(axis=1) / feature.moments.variance
        return scores

    def by_feature(self, by_axis: Floats) -> Floats:
        """Sums over each feature's axes, which lie along the last dimension."""
        first = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.add.reduceat(by_axis, first, axis=-1)[..., np.argsort(self.order)]
