"""A weighted mean of two models' predictions, which explains itself as one model's would."""

from collections.abc import Iterator

import numpy as np

from wsearch.common.arrays import Bools, Floats
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Batch, lower_recall
from wsearch.predict.learned.model import AdjustedModel
from wsearch.predict.model import Answer, Evidence, Fetch, Model


class Blend:
    def __init__(self, adjusted: AdjustedModel, plain_share: float) -> None:
        self.settings = adjusted.settings
        self._models: list[AdjustedModel | Model] = [adjusted, adjusted.plain]
        self._shares = 1 - plain_share, plain_share

    def _mean(self, values: list[Floats]) -> Floats:
        return self._shares[0] * values[0] + self._shares[1] * values[1]

    def predict(
        self, batch: Batch, options: EngineOptions, *, for_intervals: bool = False
    ) -> Answer:
        first, second = (model.predict(batch, options) for model in self._models)
        predicted = self._mean([first.fit.predicted, second.fit.predicted])
        recall = lower_recall(first.recall, second.recall)
        return Answer(first.fit._replace(predicted=predicted), predicted.argmax(axis=1), recall)

    def bounds(
        self, batch: Batch, answer: Answer, blank: Bools, level: float, options: EngineOptions
    ) -> Floats:
        ends = []
        for model in self._models:
            own = model.predict(batch, options, for_intervals=True)
            ends.append(model.bounds(batch, own, blank, level, options))
        return self._mean(ends)

    def evidence(self, batch: Batch, options: EngineOptions, fetch: Fetch) -> Iterator[Evidence]:
        """A row that both models hear gets one entry."""
        parts = [
            each._replace(influences=share * each.influences)
            for model, share in zip(self._models, self._shares, strict=True)
            for each in model.evidence(batch, options, fetch)
        ]
        if not parts:
            return
        heard = Evidence(*map(np.concatenate, zip(*parts, strict=True)))
        pairs = heard.queries << 32 | heard.positions
        _, firsts, entries = np.unique(pairs, return_index=True, return_inverse=True)
        influences = np.bincount(entries, heard.influences).astype(np.float64)
        moves = np.zeros((len(firsts), heard.adjustments.shape[1]))
        np.add.at(moves, entries, heard.influences[:, None] * heard.adjustments)
        merged = Evidence._make(each[firsts] for each in heard)
        yield merged._replace(influences=influences, adjustments=moves / influences[:, None])
