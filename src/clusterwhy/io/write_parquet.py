"""Copying a Parquet file with one more column. pyarrow keeps the types and metadata that polars would convert."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ..support.errors import InputError, first_line
from ..support.writing import PathLike
from .parquet import has_int96
from .write_rows import BATCH_ROWS, RowQueue, open_output

# Other programs' lists of the columns, which would hide the new one from them.
_OUTDATED_KEYS = (b"ARROW:schema", b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")
_COMPRESSION = "zstd"  # As polars writes.


def write_parquet_copy(source: PathLike, answers: pl.LazyFrame, path: PathLike) -> None:
    """``answers`` is the new column, in the order of the file's rows."""
    try:
        # As nanoseconds, which is the default, old timestamps such as 9999-12-31 would overflow.
        with pq.ParquetFile(source, coerce_int96_timestamp_unit="us") as file:
            _copy(file, answers, path)
    except pa.ArrowException as error:
        raise InputError(f"Cannot copy '{source}': {first_line(error)}.") from None


def _copy(file: pq.ParquetFile, answers: pl.LazyFrame, path: PathLike) -> None:
    added = RowQueue(answers)
    metadata = {key: value for key, value in (file.metadata.metadata or {}).items() if key not in _OUTDATED_KEYS}
    schema = file.schema_arrow.append(added.take(0).to_arrow().field(0)).with_metadata(metadata)
    is_old = has_int96(file)
    with (
        open_output(path) as out,
        pq.ParquetWriter(out, schema, compression=_COMPRESSION, use_deprecated_int96_timestamps=is_old) as writer,
    ):
        for rows in file.iter_batches(BATCH_ROWS):
            column = added.take(rows.num_rows).to_series().to_arrow()
            writer.write_table(pa.Table.from_arrays([*rows.columns, column], schema=schema))
        added.check_empty()


def write_arrow(table: pa.Table, path: PathLike) -> None:
    with open_output(path) as out:
        pq.write_table(table, out, compression=_COMPRESSION)
