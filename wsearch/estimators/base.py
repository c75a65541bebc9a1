"""What all the estimators share: X to an index, and to its queries."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from wsearch.common.errors import InputError
from wsearch.common.names import Names
from wsearch.common.option_types import Weights
from wsearch.index.index import Index, build
from wsearch.space.catalogue import parse_kind
from wsearch.table.options import ReadOptions
from wsearch.table.read import read_table
from wsearch.table.readers.arrow import is_stream

ROW, TARGET = "<row>", "<target>"


def check_answered(answered: Any) -> None:
    """Arrays of labels and of row numbers have no room for a blank."""
    if not answered.all():
        raise InputError(f"Row {answered.argmin()} of X has nothing to compare: it is all blank.")


class Estimator(BaseEstimator):  # type: ignore[misc]
    weights: Weights
    kinds: Mapping[Any, str] | None
    scales: Mapping[Any, float] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if is_stream(X):
            X = read_table(X, ReadOptions()).frame
        if isinstance(X, pd.DataFrame):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _build(self, X: Any, targets: Any = None, target_kind: str = "number") -> Index:
        frame = pd.DataFrame(X).reset_index(drop=True).rename(columns=str)
        self._columns = list(frame.columns)
        kinds = dict(self.kinds or {})
        names = Names(self._columns)
        declared = (parse_kind(str(name), text, names) for name, text in kinds.items())
        owners = {column: kind.name for kind in declared for column in kind.columns}
        features = list(dict.fromkeys(owners.get(column, column) for column in self._columns))
        extra: dict[str, Any] = {ROW: np.arange(len(frame))}
        if targets is not None:
            check_consistent_length(frame, targets)
            extra[TARGET], kinds[TARGET] = targets, target_kind
        return build(
            frame.assign(**extra),
            features=features,
            target=None if targets is None else TARGET,
            id=ROW,
            weights=self.weights,
            kinds=kinds,
            scales=self.scales,
        )

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if isinstance(X, np.ndarray) and not self.kinds:
            return X
        return pd.DataFrame(X).set_axis(self._columns, axis=1)
