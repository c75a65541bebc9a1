"""All the features together: cells to the axes that engines search."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.common.errors import InputError
from wsearch.common.names import Names, listing, quoted
from wsearch.space.features import CategoryFeature, Feature, MeasuredFeature, fit_feature
from wsearch.space.kinds import Kind, Number
from wsearch.space.protocols import Cells, EachPart

_BLOCK_ROWS = 4096


class Space:
    """Axes of numbers come first, in feature order, and axes of category codes after them."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = list(features)
        self.names = [feature.kind.name for feature in features]
        self.lookup = Names(self.names)
        self.places = {name: place for place, name in enumerate(self.names)}
        self.columns = list(dict.fromkeys(c for feature in features for c in feature.kind.columns))
        is_code = [isinstance(feature, CategoryFeature) for feature in features]
        self._order = np.argsort(is_code, kind="stable").tolist()
        widths = [len(features[place].inverse_scales) for place in self._order]
        self.owners = np.repeat(self._order, widths)  # Each axis's feature
        self.inverse_scales = np.concatenate([features[p].inverse_scales for p in self._order])
        self.is_code = np.array(is_code)[self.owners]  # For each axis
        self.blank = np.concatenate([features[place].blank for place in self._order])
        # Then an array of the features is already the matrix of axes.
        self.is_plain = all(type(f.kind) is Number and not f.n_blank for f in features)

    @classmethod
    def fit(
        cls, kinds: Sequence[Kind], scales: Mapping[str, float], each_part: EachPart
    ) -> "Space":
        return cls([fit_feature(kind, scales.get(kind.name), each_part) for kind in kinds])

    @cached_property
    def _first_axes(self) -> list[int]:
        return [int((self.owners == place).argmax()) for place in range(len(self.features))]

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
        """The axes, (n_rows, n_axes), and which features are blank, or None if none is.

        A feature that is absent or not `wanted` counts as blank. Blanks get their stored form.
        """
        columns: list[Floats] = []
        for place in self._order:
            feature = self.features[place]
            if (wanted is None or wanted[place]) and self._is_given(feature, cells):
                columns += feature.encode(cells)
            else:
                columns += [np.broadcast_to(np.nan, len(cells))] * len(feature.inverse_scales)
        values = np.empty((len(cells), len(columns)))
        for start in range(0, len(cells), _BLOCK_ROWS):  # Block by block, to write in the cache
            rows = slice(start, start + _BLOCK_ROWS)
            for axis, column in enumerate(columns):
                values[rows, axis] = column[rows]
        if not np.isnan(values.sum()):
            return values, None
        blank = np.isnan(values[:, self._first_axes])
        np.copyto(values, self.blank, where=blank[:, self.owners])
        return values, blank

    @staticmethod
    def _is_given(feature: Feature, cells: Cells) -> bool:
        given = [column in cells.columns for column in feature.kind.columns]
        if any(given) and not all(given):
            raise InputError(f"{quoted(feature.kind.name)} needs {listing(feature.kind.columns)}.")
        return given[0]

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
                outlying[:, place] = feature.is_outlying(values[:, self._first_axes[place]])
        return outlying

    def by_feature(self, by_axis: Floats) -> Floats:
        """Sums over each feature's axes, which lie along the last dimension."""
        first = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.add.reduceat(by_axis, first, axis=-1)[..., np.argsort(self._order)]
