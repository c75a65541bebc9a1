"""Parquet files and folders, as `pyarrow.dataset` finds and decodes them."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import dataset

from wsearch.common.errors import InputError
from wsearch.common.names import listing
from wsearch.common.notices import notice_logger

logger = notice_logger(__name__)

SUFFIXES = (".parquet", ".pq")
# These keep removed rows in their files, and only their logs say which files count.
_LOGGED_FORMATS = {
    "Delta": r"/_delta_log/",
    "Hudi": r"/\.hoodie/",
    "Iceberg": r"/metadata/[^/]*\.metadata\.json$",
}
_WHOLE_KEY = re.compile(r"0|-?[1-9]\d{0,8}|__HIVE_DEFAULT_PARTITION__")
_RANGES = b"wsearch.ranges"


def is_parquet(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in SUFFIXES
    return not (path / "manifest.json").exists() and any(map(_is_part, path.rglob("*")))


def _is_part(path: Path) -> bool:
    if path.suffix or not path.is_file():
        return path.suffix.lower() in SUFFIXES
    with path.open("rb") as file:  # Hive gives its files no suffix.
        return file.read(4) == b"PAR1"


def open_dataset(path: str, filesystem: Any = None) -> Any:
    """Its files in their natural order, with part 2 before part 10, and all their columns."""
    # Nanoseconds, the default, wrap around outside the years 1677 to 2262.
    decoding = dataset.ParquetReadOptions(coerce_int96_timestamp_unit="us")
    options = {"format": dataset.ParquetFileFormat(decoding), "filesystem": filesystem}
    files = _files(path, options)
    if files == [path]:
        return dataset.dataset(files, **options)
    fragments = list(dataset.dataset(files, **options).get_fragments())
    schema = pa.unify_schemas([f.physical_schema for f in fragments], promote_options="permissive")
    keys = _keys([file.removeprefix(path) for file in files])
    schema = pa.schema(
        [*schema, *(key for key in keys if key.name not in schema.names)],
        _metadata(schema, fragments),
    )
    partitioning = dataset.HivePartitioning(pa.schema([schema.field(key.name) for key in keys]))
    return dataset.dataset(
        files, schema, partitioning=partitioning, partition_base_dir=path, **options
    )


def _files(path: str, options: dict[str, Any]) -> list[str]:
    """A file counts if it is named as Parquet, so that a damaged one is an error, or is Parquet."""

    def found(source: str | list[str], **more: Any) -> list[str]:
        return list(dataset.dataset(source, pa.schema([]), **options, **more).files)

    everything = found(path, ignore_prefixes=[])
    for name, log in _LOGGED_FORMATS.items():
        if any(re.search(log, "/" + file.removeprefix(path)) for file in everything):
            raise InputError(
                f"{path} is a table in {name} format, whose files hold removed rows too. "
                f"Read it with a {name} reader, and pass the result or save it as Parquet."
            )
    visible = found(path)
    others = {file for file in visible if not file.lower().endswith(SUFFIXES)}
    strays = others and others - set(found(list(others), exclude_invalid_files=True))
    if strays and len(strays) < len(visible):
        names = listing(file.removeprefix(path).lstrip("/") for file in sorted(strays))
        logger.warning("%s: passed over what is not Parquet, %s.", path, names)
        visible = [file for file in visible if file not in strays]
    return sorted(visible, key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(20), file))


def _keys(files: list[str]) -> list[Any]:
    """The columns that folders such as year=2020 stand for. zip=02134 is text, to keep its zero."""
    are_whole: dict[str, bool] = {}
    for file in files:
        for name, cell in re.findall(r"([^/=]+)=([^/]*)/", file):
            are_whole[name] = are_whole.get(name, True) and bool(_WHOLE_KEY.fullmatch(cell))
    return [
        pa.field(unquote(name), pa.int32() if is_whole else pa.string())
        for name, is_whole in are_whole.items()
    ]


def _metadata(schema: Any, fragments: list[Any]) -> Any:
    """pandas saves a range of labels as a note in each file. The named ones are gathered here."""
    ranges, n_rows = [], 0
    if len(fragments) == 1:
        return schema.metadata
    for fragment in fragments:
        size = fragment.metadata.num_rows
        for note in _range_notes(fragment.physical_schema):
            if note["name"] and len(range(note["start"], note["stop"], note["step"])) == size:
                ranges.append([str(note["name"]), n_rows, size, note["start"], note["step"]])
        n_rows += size
    if ranges:
        return {_RANGES: json.dumps(ranges)}
    return None if _range_notes(schema) else schema.metadata


def _range_notes(schema: Any) -> list[dict[str, Any]]:
    labels = (schema.pandas_metadata or {}).get("index_columns", [])
    return [each for each in labels if isinstance(each, dict)]


def with_saved_ranges(arrow: pa.Table, first_row: int) -> pa.Table:
    """These rows of a folder, with the labels that `_metadata` gathered as a column."""
    if not (ranges := json.loads((arrow.schema.metadata or {}).get(_RANGES, "[]"))):
        return arrow
    names = list(dict.fromkeys(name for name, *_ in ranges))
    for name in names:
        labels, is_noted = np.zeros(len(arrow), np.int64), np.zeros(len(arrow), bool)
        for _, top, size, start, step in (each for each in ranges if each[0] == name):
            rows = np.arange(max(top, first_row), min(top + size, first_row + len(arrow)))
            labels[rows - first_row], is_noted[rows - first_row] = start + step * (rows - top), True
        column = pa.array(labels, mask=~is_noted)
        if name in arrow.column_names:  # In other files the labels were no range.
            column = pc.coalesce(arrow[name], column.cast(arrow[name].type))
            arrow = arrow.drop_columns(name)
        arrow = arrow.add_column(0, name, column)
    return arrow.replace_schema_metadata({"pandas": json.dumps({"index_columns": names})})
