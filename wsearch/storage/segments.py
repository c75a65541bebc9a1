"""Records as Arrow files, checked before any parser sees a byte of them.

pandas is imported only to parse, so that a command can read the files while it imports that.
"""

import json
import secrets
from collections.abc import Callable
from typing import IO

import pyarrow as pa
import xxhash
lazy import pandas as pd

from wsearch.storage.manifest import Segment, damaged


def new_name() -> str:
    return f"records-{secrets.token_hex(16)}.arrow"


class _Checksummed:
    """A file that hashes what is written to it."""

    closed = False

    def __init__(self, write: Callable[[bytes], int]) -> None:
        self._write, self.hash, self.size = write, xxhash.xxh3_128(), 0

    def write(self, data: bytes) -> int:
        self.hash.update(data)
        self.size += len(data)
        return self._write(data)


def write_segment(records: pd.DataFrame, name: str, file: IO[bytes]) -> Segment:
    table = pa.Table.from_pandas(records, preserve_index=False, nthreads=1).combine_chunks()
    sink = _Checksummed(file.write)
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return Segment(name, len(records), sink.size, sink.hash.hexdigest())


def fetch_segment(segment: Segment, path: str, file: IO[bytes]) -> pa.Buffer:
    """Read into memory, not mapped, so that nothing done to the file later can crash a search."""
    if (size := file.seek(0, 2)) != segment.size:
        raise damaged(path, f"it has {size:,} bytes, not {segment.size:,}")
    file.seek(0)
    content = pa.allocate_buffer(size)
    file.readinto(memoryview(content).cast("B"))  # type: ignore[attr-defined]
    if xxhash.xxh3_128_hexdigest(content) != segment.checksum:
        raise damaged(path, "its checksum does not match")
    return content


def parse_segment(content: pa.Buffer, path: str) -> pd.DataFrame:
    try:
        table = pa.ipc.open_file(content).read_all()
        table.validate(full=True)
    except pa.ArrowInvalid, OSError:
        raise damaged(path, "it is not an Arrow file") from None
    return _as_frame(table)


def _as_frame(table: pa.Table) -> pd.DataFrame:
    """pandas cannot read back its own note that a column had a nested type, so we act on it."""
    noted = table.schema.pandas_metadata
    as_arrow = [
        column["name"]
        for column in noted["columns"]  # The note on a decimal calls it an object.
        if column["numpy_type"].endswith("[pyarrow]") or column["pandas_type"] == "decimal"
    ]
    noted["columns"] = [column for column in noted["columns"] if column["name"] not in as_arrow]
    others = table.drop_columns(as_arrow).replace_schema_metadata({"pandas": json.dumps(noted)})
    frame = others.to_pandas(split_blocks=True, use_threads=False)
    for name in as_arrow:
        frame.insert(
            table.column_names.index(name), name, pd.arrays.ArrowExtensionArray(table[name])
        )
    return frame
