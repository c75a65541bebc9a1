"""What `match` returns."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import counted, listing, option, quoted
from wsearch.jobs.comparison import records_with
from wsearch.jobs.match.balance import SMALL_SMD, balance
from wsearch.jobs.match.design import Design
from wsearch.jobs.match.effect import Effect, estimate
from wsearch.jobs.match.outcome import column_of, outcome_values
from wsearch.jobs.match.pairs import Pairs
lazy from wsearch.jobs.match.chart import draw_balance

_LINES_SHOWN = 40


class Matched:
    """Cases with their controls. It prints as a summary, with the balance.

    >>> index.match("smoker=yes").pairs.columns.tolist()
    ['_case', '_control', '_distance']
    """

    def __init__(
        self, design: Design, pairs: Pairs, outcomes: list[str], k: int, *, is_shared: bool
    ) -> None:
        self._design, self._pairs, self._outcomes = design, pairs, outcomes
        self._rows, self._k, self._is_shared = design.comparison.rows, k, is_shared

    def _ids(self, positions: Ints) -> Any:
        return self._rows.table.frame[self._rows.schema.definition.id].array.take(positions)

    @cached_property
    def _weights(self) -> Floats:
        weights = np.bincount(self._pairs.controls, self._pairs.shares, len(self._rows))
        weights[self._pairs.cases] = 1
        return weights.astype(np.float64)

    @property
    def pairs(self) -> pd.DataFrame:
        """`_case` and `_control` (ids) and `_distance`, and with replacement each pair's `_share`.

        >>> matched = index.match("smoker=yes", k=2)
        >>> len(matched.pairs) == 2 * int((people["smoker"] == "yes").sum())
        True
        """
        cases, controls, distances, shares = self._pairs
        columns = {"_case": self._ids(cases), "_control": self._ids(controls)}
        frame = pd.DataFrame({**columns, "_distance": distances})
        return frame.assign(_share=shares) if self._is_shared else frame

    @property
    def unmatched(self) -> list[Any]:
        """The ids of the cases that have no control.

        >>> index.match("smoker=yes").unmatched
        []
        """
        cases = self._design.cases
        return list(self._ids(cases[self._weights[cases] == 0]).tolist())

    @property
    def records(self) -> pd.DataFrame:
        """The matched rows, each once. Without replacement, `_case` names each row's set.

        A case's `_match_weight` is 1, and its controls' weights sum to 1.

        >>> records = index.match("smoker=yes", k=2).records
        >>> records.groupby("smoker")["_match_weight"].mean().to_dict()
        {'no': 0.5, 'yes': 1.0}
        """
        positions, sets = np.flatnonzero(self._weights), np.arange(len(self._rows))
        sets[self._pairs.controls] = self._pairs.cases
        added = {} if self._is_shared else {"_case": self._ids(sets[positions])}
        return records_with(self._rows, positions, **added, _match_weight=self._weights[positions])

    @cached_property
    def balance(self) -> pd.DataFrame:
        """Standardised mean differences and variance ratios, for each feature or level.

        >>> bool(index.match("smoker=yes").balance["smd_after"].abs().max() < 0.1)
        True
        """
        return balance(self._design, self._weights)

    def effect(self, outcome: str, level: float = 0.95) -> Effect:
        """Estimate how much higher an outcome is for the matched cases than for their controls.

        Args:
            outcome: A column that was not compared, or a condition such as "died=yes".
            level: Of the confidence interval.

        Returns:
            The `estimate`, its `standard_error`, the interval's `lower` and `upper`, and `n_cases`.

        Example:
            >>> effect = index.match("smoker=yes").effect("systolic_bp")
            >>> effect.lower < effect.estimate < effect.upper
            True
        """
        column = column_of(self._rows, outcome)
        if any(column in kind.columns for kind in self._compared):
            raise InputError(
                f"{quoted(column)} was compared, so matching has hidden any effect on it. "
                f"Match again with {option('effect', outcome)}."
            )
        values = outcome_values(self._rows, outcome)
        return estimate(self._design, self._pairs, outcome, values, level)

    def plot(self, path: str | Path) -> None:
        """Draw the balance before and after matching. Needs the `plot` extra.

        Args:
            path: A .png, .svg or .pdf file to write.

        Example:
            >>> index.match("smoker=yes").plot("balance.png")
        """
        draw_balance(self.balance, Path(path).expanduser())

    @property
    def _compared(self) -> list[Any]:
        kinds, weights = self._rows.schema.definition.kinds, self._design.comparison.weights
        return [kind for kind, weight in zip(kinds, weights, strict=True) if weight]

    @property
    def summary(self) -> list[str]:
        """Sentences on the counts, the features, poor balance, and each effect asked for.

        >>> index.match("smoker=yes").summary[1]
        "Compared 'age', 'height', 'weight'."
        """
        cases, controls = self._design.cases, self._design.controls
        n_matched, n_used = (np.count_nonzero(self._weights[each]) for each in (cases, controls))
        counts = (
            f"Matched {n_matched:,} of {counted(len(cases), 'case')} to {n_used:,} of "
            f"{counted(len(controls), 'control')}. Unmatched cases: {len(cases) - n_matched:,}."
        )
        if n_short := np.count_nonzero(np.unique_counts(self._pairs.cases).counts < self._k):
            counts += f" Matched to fewer than {self._k}: {n_short:,}."
        sentences = [counts, f"Compared {listing(kind.name for kind in self._compared)}."]
        sizes = self.balance["smd_after"].abs().sort_values(ascending=False, kind="stable")
        if len(worst := sizes.index[sizes > SMALL_SMD]):
            sentences.append(f"Still unbalanced, with an SMD over {SMALL_SMD}: {listing(worst)}.")
        return [*sentences, *map(self._effect_sentence, self._outcomes)]

    def _effect_sentence(self, outcome: str) -> str:
        try:
            return str(self.effect(outcome))
        except InputError as error:  # Too few are matched, which the rest should still show.
            return str(error)

    def __repr__(self) -> str:
        table = self.balance.rename_axis(None).to_string(
            float_format="{:.3f}".format, na_rep="", max_rows=_LINES_SHOWN
        )
        return "\n".join([*self.summary, "", table])
