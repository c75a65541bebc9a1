"""Parquet files and folders, as `pyarrow.dataset` finds and decodes them."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa

SUFFIXES = (".parquet", ".pq")


def is_parquet(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in SUFFIXES
    return not (path / "manifest.json").exists() and any(
        file.suffix.lower() in SUFFIXES for file in path.rglob("*")
    )


def open_dataset(path: str, filesystem: Any = None) -> Any:
    """Its files in their natural order, with part 2 before part 10, and all their columns."""
    from pyarrow import dataset

    # Nanoseconds, the default, wrap around outside the years 1677 to 2262.
    decoding = dataset.ParquetReadOptions(coerce_int96_timestamp_unit="us")
    options = {"format": dataset.ParquetFileFormat(decoding), "filesystem": filesystem}
    files = dataset.dataset(path, schema=pa.schema([]), **options).files
    files = [file for file in files if file.lower().endswith(SUFFIXES)] or files
    files.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file))
    if files == [path]:
        return dataset.dataset(files, **options)
    options["partition_base_dir"] = path
    keys = dataset.dataset(files, partitioning="hive", **options)
    schemas = [fragment.physical_schema for fragment in keys.get_fragments()]
    # A folder such as zip=02134 holds a code, which must keep its zero.
    fields = [
        field.with_type(pa.string())
        if re.search(rf"/{re.escape(field.name)}=0\d", str(files))
        else field
        for field in keys.partitioning.schema
        if f"/{field.name}=" in str(files)
    ]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    schema = pa.schema(
        [*schema, *(f for f in fields if f.name not in schema.names)], _metadata(schema, len(files))
    )
    partitioning = dataset.HivePartitioning(pa.schema([schema.field(f.name) for f in fields]))
    return dataset.dataset(files, schema, partitioning=partitioning, **options)


def _metadata(schema: Any, n_files: int) -> Any:
    """Less a range of labels that pandas noted, which describes only the first of many files."""
    labels = (schema.pandas_metadata or {}).get("index_columns", [])
    return (
        None if n_files > 1 and any(isinstance(each, dict) for each in labels) else schema.metadata
    )
