"""What the user chose for an index. Everything else is worked out from its records."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

from wsearch.common.names import Names, option
from wsearch.predict.settings import Settings
from wsearch.space.catalogue import KINDS
from wsearch.space.kinds import Kind
from wsearch.space.tags import Tags
from wsearch.table.written_format import Spelling


class Validation(NamedTuple):
    """Who may vote for whom when stored rows stand in for new ones.

    Settings, tuning, intervals and scores all follow it. Real queries are not bound by it.
    """

    groups: str | None = None  # A row is predicted only from rows with another value here...
    time: str | None = None  # ...and only from rows with a lower value here.

    def overridden(self, given: Mapping[str, Any], names: Names) -> Validation:
        """With the columns that a caller names."""
        own = (name for name in self._fields if given.get(name) is not None)
        return self._replace(**{name: names.find(given[name], option(name)) for name in own})

    @property
    def tested_on(self) -> str:
        """The rows that a score under these rules stands for."""
        parts = [f"new {self.groups}"] * bool(self.groups) + [f"later {self.time}"] * bool(
            self.time
        )
        return " and ".join(parts) or "random rows"


@dataclass(frozen=True)
class Definition:
    kinds: tuple[Kind, ...]  # One for each feature
    weights: tuple[float, ...]
    id: str
    next_id: int | None = None  # Set if the index can number the rows that bring no id
    ids_are_labels: bool = False  # Whether they came from a DataFrame's unnamed index
    target: Kind | None = None
    scales: dict[str, float] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # Column, and why
    reasons: dict[str, str] = field(default_factory=dict)  # For kinds that are not the obvious one
    units: dict[str, str] = field(default_factory=dict)  # Such as km, if the cells named one
    spellings: dict[str, Spelling] = field(default_factory=dict)
    missing: tuple[str, ...] = ()
    day_leads: dict[str, int] = field(default_factory=dict)  # Above 0 where the day came first
    decimal: str | None = None  # As given to `build`, for reading typed values in the same way
    date_format: str | None = None
    validation: Validation = field(default_factory=Validation)
    settings: Settings | None = None  # From `tune`
    adjuster: dict[str, Any] | None = None  # The model that it learned, as JSON
    # What `tune` started from, so that `evaluate` can do it again without the test rows
    before_tuning: tuple[float, ...] | None = None
    pinned: tuple[str, ...] = ()

    @property
    def numbers_its_rows(self) -> bool:
        return self.next_id is not None and not self.ids_are_labels

    @property
    def measured_columns(self) -> set[str]:
        """The columns that must stay numbers or dates."""
        kinds = [*self.kinds, *filter(None, [self.target])]
        return {column for kind in kinds if kind.reads != "text" for column in kind.columns}

    def untuned(self) -> Definition:
        """As it was before `tune`, but for which weights were pinned."""
        weights = self.before_tuning or self.weights
        return replace(self, weights=weights, settings=None, adjuster=None, before_tuning=None)

    def to_json(self) -> dict[str, Any]:
        return {
            "features": [
                {**_kind_to_json(kind), "weight": weight, "scale": self.scales.get(kind.name)}
                for kind, weight in zip(self.kinds, self.weights, strict=True)
            ],
            "target": self.target and _kind_to_json(self.target),
            "id": self.id,
            "next_id": self.next_id,
            "ids_are_labels": self.ids_are_labels,
            "left_out": self.left_out,
            "reasons": self.reasons,
            "units": self.units,
            "spellings": {column: asdict(each) for column, each in self.spellings.items()},
            "missing": self.missing,
            "day_leads": self.day_leads,
            "decimal": self.decimal,
            "date_format": self.date_format,
            "settings": self.settings and asdict(self.settings),
            "validation": self.validation._asdict(),
            "adjuster": self.adjuster,
            "before_tuning": self.before_tuning,
            "pinned": self.pinned,
        }

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Definition:
        features, target = body["features"], body["target"]
        return cls(
            kinds=tuple(map(_kind_from_json, features)),
            weights=tuple(each["weight"] for each in features),
            id=body["id"],
            next_id=body["next_id"],
            target=target and _kind_from_json(target),
            scales={each["name"]: each["scale"] for each in features if each["scale"]},
            ids_are_labels=body["ids_are_labels"],
            left_out=body["left_out"],
            reasons=body["reasons"],
            units=body["units"],
            spellings={column: Spelling(**each) for column, each in body["spellings"].items()},
            missing=tuple(body["missing"]),
            day_leads=body["day_leads"],
            decimal=body["decimal"],
            date_format=body["date_format"],
            settings=body["settings"] and Settings(**body["settings"]),
            validation=Validation(**body["validation"]),
            adjuster=body["adjuster"],
            before_tuning=body["before_tuning"] and tuple(body["before_tuning"]),
            pinned=tuple(body["pinned"]),
        )


def _kind_to_json(kind: Kind) -> dict[str, Any]:
    own = {"packs_if_large": kind.packs_if_large} if isinstance(kind, Tags) else {}
    return {"name": kind.name, "kind": kind.word, "arguments": kind.arguments, **own}


def _kind_from_json(body: dict[str, Any]) -> Kind:
    kind = KINDS[body["kind"]](body["name"], tuple(body["arguments"]))
    if isinstance(kind, Tags):
        return replace(kind, packs_if_large=body.get("packs_if_large", False))
    return kind
