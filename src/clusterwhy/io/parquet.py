"""Reading Parquet. pyarrow reads the files with times that polars cannot.

polars panics at a zone such as +05:30, which is given in UTC. It also takes the INT96 timestamps of Hive and Spark as
nanoseconds, which end in 2262.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def read_parquet(raw: bytes) -> pl.DataFrame:
    if schema := arrow_schema(pa.BufferReader(raw)):
        return pl.DataFrame(pq.read_table(pa.BufferReader(raw), schema=schema, coerce_int96_timestamp_unit="us"))
    return pl.read_parquet(raw)


def arrow_schema(file: Path | pa.BufferReader) -> pa.Schema | None:
    """The schema to read a file by. None if polars can read it, or it is damaged, which polars will say."""
    try:
        with pq.ParquetFile(file, coerce_int96_timestamp_unit="us") as opened:
            stored, has_old_times = opened.schema_arrow, has_int96(opened)
    except (pa.ArrowException, OSError):
        return None
    schema = pa.schema(map(_in_utc, stored))
    return schema if has_old_times or not schema.equals(stored) else None


def has_int96(file: pq.ParquetFile) -> bool:
    return any(column.physical_type == "INT96" for column in file.schema)


def scan_by_arrow(files: Sequence[Path], schema: pa.Schema, folder: Path | None = None) -> pl.LazyFrame:
    """The files as one table, with the partitions below ``folder`` as text."""
    import pyarrow.dataset as ds

    parts = (part for file in files for part in file.parent.relative_to(folder or file.parent).parts)
    keys = pa.schema({part.partition("=")[0]: pa.string() for part in parts if "=" in part})
    dataset = ds.dataset(
        list(map(str, files)),
        pa.schema([*(field for field in schema if field.name not in keys.names), *keys]),
        format=ds.ParquetFileFormat(coerce_int96_timestamp_unit="us"),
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
