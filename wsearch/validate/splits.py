"""Rows to learn from and rows to score, parted so that none may vouch for another unfairly."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import fold
from wsearch.engines.rules import BLANK, numbered_groups
from wsearch.predict.calibration import has_copies
from wsearch.query.row_filter import EVERYTHING
from wsearch.rows.local import LocalRows
from wsearch.rows.voting import validation_rules
from wsearch.schema.definition import Validation
from wsearch.schema.roles import IDENTIFIER
from wsearch.space.features import CategoryFeature

FOLDS = 5
_FEWEST_ENTITIES = 30  # A category with fewer levels is taken for a property, and not a name.
_FEWEST_TIMES = 5


class Split(NamedTuple):
    training: Ints  # Positions in the table
    held_out: Ints


class Ties(NamedTuple):
    """For each stored row, what binds it to others under the index's `Validation`."""

    groups: Ints | None
    times: Ints | None
    copies: Ints | None  # Shared by the copies of a row, if the table has such

    @classmethod
    def of(cls, rows: LocalRows) -> Ties:
        keys = {rule.symbol: rule.key.of_rows(rows.table) for rule in validation_rules(rows)}
        voters, copies = (
            rows.voters(EVERYTHING, rows.schema.weights[rows.schema.space.owners] > 0),
            None,
        )
        if voters and has_copies(voters):
            copies = np.full(len(rows), BLANK)
            copies[~np.isnan(rows.targets)] = pd.factorize(voters.stored.hashes)[0]
        return cls(keys.get("!="), keys.get("<"), copies)


def splits(ties: Ties, usable: Bools, enough: int, most: int, seed: int) -> list[Split]:
    """Fifths of the usable rows, until `enough` have been held out, and at most `most` of each."""
    rng, everyone = np.random.default_rng(seed), np.arange(len(usable))
    units = ties.copies if ties.groups is None else ties.groups
    places = np.flatnonzero(usable if ties.times is None else usable & (ties.times != BLANK))
    units = everyone if units is None else numbered_groups(units)
    shuffled = rng.permutation(np.unique(units[places]))
    found: list[Split] = []
    for fifth, some in enumerate(np.array_split(shuffled, FOLDS)):
        is_held = np.isin(units, some)
        is_training = ~is_held
        if ties.times is not None and len(places):
            is_later = _later(ties.times, places, fifth if ties.groups is None else 0)
            is_held = is_later[0] & (is_held | (ties.groups is None))
            is_training = ~is_later[1] & (is_training | (ties.groups is None))
        held_out = np.flatnonzero(is_held & usable)
        if len(held_out) > most:
            held_out = np.sort(rng.permutation(held_out)[:most])
            if ties.times is None:
                is_training = ~np.isin(units, units[held_out])
        if len(held_out) and (is_training & usable).sum() > 1:
            found.append(Split(np.flatnonzero(is_training), held_out))
        if sum(len(each.held_out) for each in found) >= enough:
            break
    if not found:
        raise InputError("Too few rows, groups or times differ to hold some out.")
    return found


def _later(times: Ints, places: Ints, fifth: int) -> tuple[Bools, Bools]:
    """The rows of a fifth in time, from the last, and those not known to be earlier."""
    ordered = np.sort(times[places])
    start, end = (math.ceil(len(ordered) * (1 - n / FOLDS)) for n in (fifth + 1, fifth))
    is_not_earlier = (times >= ordered[min(start, len(ordered) - 1)]) | (times == BLANK)
    is_held = is_not_earlier & (times != BLANK) & (fifth < FOLDS // 2)  # Keeps most for training
    return is_held & (times < ordered[end]) if end < len(ordered) else is_held, is_not_earlier


def likely_validations(rows: LocalRows) -> list[Validation]:
    """New groups, if a column seems to name entities, and later rows, if one dates them."""
    schema, frame = rows.schema, rows.table.frame
    others = [c for c in frame if c not in (schema.definition.id, schema.target.name)]
    names = [c for c in others if IDENTIFIER.fullmatch(c)]
    counts = {c: n for c in names if FOLDS <= (n := frame[c].nunique()) <= 0.9 * frame[c].count()}
    categories = {
        feature.kind.name: len(feature.levels)
        for feature in schema.space.features
        if isinstance(feature, CategoryFeature)
        and _FEWEST_ENTITIES <= len(feature.levels) <= 0.9 * len(rows)
    }
    counts = counts or categories
    dates = [c for c in others if schema.empty.type_of(c) == "date"]
    dates += [c for c in others if fold(c) == "year" and schema.empty.type_of(c) == "number"]
    dates = [c for c in dates if frame[c].nunique() >= _FEWEST_TIMES]
    return [Validation(groups=max(counts, key=counts.__getitem__)) for _ in counts][:1] + [
        Validation(time=column) for column in dates[:1]
    ]
