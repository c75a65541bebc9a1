"""The manifest: what an index is, and which files hold its records."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

import xxhash

from wsearch.errors import StorageError

NAME = "manifest.json"
FORMAT = 1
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
    def from_bytes(cls, content: bytes, path: str) -> "Manifest":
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
            return cls(body["revision"], body["definition"], segments)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise damaged(path, "it is not a wsearch manifest") from None


def damaged(path: object, reason: str) -> StorageError:
    return StorageError(
        f"{path} is damaged: {reason}. Restore the index from a backup, or build it with --force."
    )


def _checksum(body: dict[str, Any]) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(body, sort_keys=True).encode())
