"""The manifest: what an index is, and which files hold its records."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

import xxhash

from wsearch.common.errors import StorageError

NAME = "manifest.json"
FORMAT = 2
SEGMENT_NAME = re.compile(r"records-[0-9a-f]{32}\.arrow")


@dataclass(frozen=True)
class Segment:
    """One file of records. It never changes once written."""

    file: str
    rows: int
    size: int
    checksum: str


@dataclass(frozen=True)
class Manifest:
    revision: str  # New at every save
    definition: dict[str, Any]
    segments: tuple[Segment, ...]

    def to_bytes(self) -> bytes:
        body = {"wsearch_format": FORMAT, **asdict(self)}
        return (json.dumps({**body, "checksum": _checksum(body)}, indent=2) + "\n").encode()

    @classmethod
    def from_bytes(cls, content: bytes, path: str) -> Manifest:
        try:
            body = json.loads(content)
            if body["wsearch_format"] > FORMAT:
                raise StorageError(
                    f"{path} is in format {body['wsearch_format']}, but this wsearch reads up to "
                    f"format {FORMAT}. Please upgrade wsearch to open it."
                )
            segments = tuple(Segment(**segment) for segment in body["segments"])
            if not segments or not all(SEGMENT_NAME.fullmatch(s.file) for s in segments):
                raise damaged(path, "it must name record files in its own folder")
            if body.pop("checksum") != _checksum(body):
                raise damaged(path, "its checksum does not match")
            definition = body["definition"]
            if body["wsearch_format"] == 1:
                definition = _from_format_1(definition)
            return cls(body["revision"], definition, segments)
        except ValueError, KeyError, TypeError, RecursionError:
            raise damaged(path, "it is not a wsearch manifest") from None


def _from_format_1(definition: dict[str, Any]) -> dict[str, Any]:
    """Format 1 wrote a kind and its arguments as one text, and lacked some keys."""

    def split(kind: dict[str, Any]) -> dict[str, Any]:
        word, _, arguments = kind["kind"].partition(":")
        return kind | {"kind": word, "arguments": arguments.split(",") if arguments else []}

    return definition | {
        "features": [split(feature) for feature in definition["features"]],
        "target": definition["target"] and split(definition["target"]),
        "ids_are_labels": False,
        "reasons": {},
        "missing": [],
        "units": {},
        "day_leads": {},
        "spellings": {},
        "validation": {},
        "adjuster": None,
    }


def damaged(path: object, reason: str) -> StorageError:
    return StorageError(
        f"{path} is damaged: {reason}. Restore the index from a backup, or build it again."
    )


def _checksum(body: dict[str, Any]) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(body, sort_keys=True).encode())
