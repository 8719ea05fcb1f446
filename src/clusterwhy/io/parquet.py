"""Reading Parquet. polars panics at times in a zone such as +05:30, so pyarrow reads those, and gives them in UTC."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def read_parquet(raw: bytes) -> pl.DataFrame:
    if schema := utc_schema(pa.BufferReader(raw)):
        return pl.DataFrame(pq.read_table(pa.BufferReader(raw), schema=schema))
    return pl.read_parquet(raw)


def utc_schema(file: Path | pa.BufferReader) -> pa.Schema | None:
    """The file's schema with UTC for each offset. None if it has none, or is damaged, which polars will say."""
    try:
        stored = pq.read_schema(file)
    except (pa.ArrowException, OSError):
        return None
    schema = pa.schema(map(_in_utc, stored))
    return None if schema.equals(stored) else schema


def scan_in_utc(files: Sequence[Path], schema: pa.Schema, folder: Path | None = None) -> pl.LazyFrame:
    """The files as one table, with the partitions below ``folder`` as text."""
    import pyarrow.dataset as ds

    parts = (part for file in files for part in file.parent.relative_to(folder or file.parent).parts)
    keys = pa.schema({part.partition("=")[0]: pa.string() for part in parts if "=" in part})
    dataset = ds.dataset(
        list(map(str, files)),
        pa.schema([*(field for field in schema if field.name not in keys.names), *keys]),
        partitioning=ds.partitioning(keys, flavor="hive") if keys else None,
        partition_base_dir=str(folder) if folder else None,
    )
    return pl.scan_pyarrow_dataset(dataset, allow_pyarrow_filter=False)


def _in_utc(field: pa.Field) -> pa.Field:
    kind = field.type
    if pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-")):
        return field.with_type(pa.timestamp(kind.unit, "UTC"))
    if pa.types.is_struct(kind):
        return field.with_type(pa.struct(map(_in_utc, kind)))
    if pa.types.is_list(kind):
        return field.with_type(pa.list_(_in_utc(kind.value_field)))
    if pa.types.is_large_list(kind):
        return field.with_type(pa.large_list(_in_utc(kind.value_field)))
    return field
