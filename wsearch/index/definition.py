"""What the user chose for an index. Everything else is worked out from its records."""

from dataclasses import asdict, dataclass, field
from typing import Any

from wsearch.names import Names
from wsearch.predict.settings import Settings
from wsearch.space.kinds import Kind, parse_kind


@dataclass(frozen=True)
class Definition:
    kinds: tuple[Kind, ...]  # One for each feature
    weights: tuple[float, ...]
    id: str
    next_id: int | None = None  # Set when the index numbers its rows itself
    target: Kind | None = None
    scales: dict[str, float] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # Column, and why
    decimal: str | None = None  # As given to `build`, for reading typed values in the same way
    date_format: str | None = None
    settings: Settings | None = None  # From `tune`
    # What `tune` started from, so that `evaluate` can do it again without the test rows
    before_tuning: tuple[float, ...] | None = None
    pinned: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "features": [
                {**_kind_to_json(kind), "weight": weight, "scale": self.scales.get(kind.name)}
                for kind, weight in zip(self.kinds, self.weights, strict=True)
            ],
            "target": self.target and _kind_to_json(self.target),
            "id": self.id,
            "next_id": self.next_id,
            "left_out": self.left_out,
            "decimal": self.decimal,
            "date_format": self.date_format,
            "settings": self.settings and asdict(self.settings),
            "before_tuning": self.before_tuning,
            "pinned": self.pinned,
        }

    @classmethod
    def from_json(cls, body: dict[str, Any], columns: Names) -> "Definition":
        features, target = body["features"], body["target"]
        return cls(
            kinds=tuple(parse_kind(each["name"], each["kind"], columns) for each in features),
            weights=tuple(each["weight"] for each in features),
            id=body["id"],
            next_id=body["next_id"],
            target=target and parse_kind(target["name"], target["kind"], columns),
            scales={each["name"]: each["scale"] for each in features if each["scale"]},
            left_out=body["left_out"],
            decimal=body["decimal"],
            date_format=body["date_format"],
            settings=body["settings"] and Settings(**body["settings"]),
            before_tuning=body["before_tuning"] and tuple(body["before_tuning"]),
            pinned=tuple(body["pinned"]),
        )


def _kind_to_json(kind: Kind) -> dict[str, str]:
    return {"name": kind.name, "kind": str(kind)}
