"""What the user chose for an index. Everything else is worked out from its records."""

from dataclasses import asdict, dataclass, field
from typing import Any

from wsearch.predict.settings import Settings
from wsearch.space.catalogue import KINDS
from wsearch.space.kinds import Kind
from wsearch.table.spelling import Spelling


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
    settings: Settings | None = None  # From `tune`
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
            "before_tuning": self.before_tuning,
            "pinned": self.pinned,
        }

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> "Definition":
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
            before_tuning=body["before_tuning"] and tuple(body["before_tuning"]),
            pinned=tuple(body["pinned"]),
        )


def _kind_to_json(kind: Kind) -> dict[str, Any]:
    return {"name": kind.name, "kind": kind.word, "arguments": kind.arguments}


def _kind_from_json(body: dict[str, Any]) -> Kind:
    return KINDS[body["kind"]](body["name"], tuple(body["arguments"]))
