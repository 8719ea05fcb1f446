"""One view of any input: named columns, each a numeric NumPy array or a polars series."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from narwhals import dependencies

from ..support.arrays import Values
from ..support.errors import InputError
from ..support.forks import require_polars
from ..support.notes import Note
from .column import EXACT_INTEGERS, DateOrder, DecimalMark
from .matrix import Matrix, compressed, is_anndata, is_sparse

Cells = Values | pl.Series

# The name given to a series of numbers or dates that pandas held as categories: polars has no such type.
DECLARED_CATEGORY = "\0category"
DECLARED_ORDER = "\0ordered"  # The same for categories that the source calls ordered.


class ParsedNumbers(NamedTuple):
    """A column of plain numbers in a text file, its decimal mark if it has one, and its words for a missing value.

    ``series`` holds integers if all are whole. ``is_shown`` says that the mark may settle other columns too.
    """

    series: pl.Series
    decimal: DecimalMark | None
    is_shown: bool
    words: tuple[str, ...]

    def to_floats(self) -> Values:
        return self.series.to_numpy().astype(float, copy=False)


@dataclass(frozen=True)
class ParsedCells:
    """Fetches a text file's columns. ``numbers`` has, by position, those whose text need not be looked at."""

    fetch: Callable[[int], pl.Series]
    numbers: Mapping[int, ParsedNumbers]

    def __call__(self, position: int) -> pl.Series:
        return self.fetch(position)


@dataclass(frozen=True)
class Source:
    """An input before its columns are typed.

    Attributes
    ----------
    names
        Distinct even when case is ignored, as databases need.
    cells
        Fetches the column at a position.
    named
        False if the names were made up, as for an array.
    from_text
        The cells come from a text file or a sheet, where everything is text and a word such as NA is a missing value.
    separator
        What parted the cells of a text file.
    decimal, date_order
        The user's word on how text is written.
    notes
        What was decided in opening it that the user should know.
    variable_labels, value_labels
        From an SPSS, Stata or SAS file: what each column is about, and the label of each of its codes, or None for a
        code that is declared missing.
    percentages
        The positions of the columns that a sheet shows as percentages. Their cells hold 12 for 12%.
    ordinal
        The columns that an SPSS file calls so.
    row_index
        The index of a pandas frame.
    given
        The table in memory that it wraps.
    matrix
        What holds the columns of a sparse matrix or an AnnData.
    """

    names: Sequence[str]
    cells: Callable[[int], Cells]
    n_rows: int
    named: bool = True
    from_text: bool = False
    separator: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    notes: tuple[Note, ...] = ()
    variable_labels: Mapping[str, str] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    percentages: frozenset[int] = frozenset()
    ordinal: frozenset[str] = frozenset()
    row_index: Any = None
    given: Any = None
    matrix: Matrix | None = None

    def parsed(self, position: int) -> ParsedNumbers | None:
        """A column's numbers, if they were parsed with the file, and by no other mark than the user has named."""
        found = self.cells.numbers.get(position) if isinstance(self.cells, ParsedCells) else None
        if found is None or (found.decimal and self.decimal and found.decimal != self.decimal):
            return None
        return found


def as_source(data: Any) -> Source:
    """Wrap a data frame, an array, nested lists, or a mapping of names to one row's values or to columns."""
    return data if isinstance(data, Source) else replace(_wrap(data), given=data)


def _wrap(data: Any) -> Source:
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if isinstance(data, pl.DataFrame):
        return _named(data.columns, data.to_series, data.height)
    if dependencies.is_pandas_dataframe(data):
        return replace(_named(data.columns, lambda at: _from_pandas(data.iloc[:, at]), len(data)), row_index=data.index)
    if (arrow := dependencies.get_pyarrow()) and isinstance(data, arrow.Table | arrow.RecordBatch):
        return _named(data.column_names, lambda at: _from_arrow(data.column(at)), data.num_rows)
    if arrow and isinstance(data, arrow.RecordBatchReader):
        return as_source(data.read_all())
    if is_sparse(data):
        matrix = Matrix(compressed(data))
        return Source(made_up_names(matrix.width), matrix.cells, data.shape[0], named=False, matrix=matrix)
    if is_anndata(data):
        return _from_anndata(data)
    if dependencies.is_pandas_series(data) or isinstance(data, Mapping):
        return _from_mapping(dict(data))
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        require_polars()
        return as_source((frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_polars())
    array = np.asarray(data)
    return _from_array(np.asarray(data, dtype=object) if array.dtype.kind == "U" else array)


def as_cells(values: Any) -> Cells:
    """One column, from a series of any library, an array or a list."""
    if dependencies.is_pandas_series(values):
        return _from_pandas(values)
    if isinstance(values, pl.Series) or dependencies.is_pyarrow_chunked_array(values):
        return pl.Series(values)
    if isinstance(values, list | tuple):
        return _from_objects(values)
    array = np.asarray(values)
    if array.dtype.kind in "fiu":
        return array
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: split it into two columns of real numbers.")
    if array.dtype.kind in "Mm":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
    return pl.Series(array) if array.dtype.kind in "bU" else _from_objects(array.tolist())


def as_one_column(values: Any, what: str) -> pl.Series:
    """A series from one dimension, or from a table of one column. ``what`` names the values in an error."""
    require_polars()
    shape = values.shape if hasattr(values, "shape") else np.asarray(values, dtype=object).shape
    if len(shape) != 1 and tuple(shape[1:]) != (1,):
        raise InputError(f"{what} must be one column, not of the shape {shape}.")
    return pl.Series(as_cells(values if len(shape) == 1 else np.asarray(values)[:, 0]))


def distinct_names(names: Sequence[object]) -> tuple[list[str], tuple[Note, ...]]:
    """Number repeated names as DuckDB does (a, a_1, a_2), with a note for each."""
    result: list[str] = []
    taken, notes = set[str](), []
    for name in map(str, names):
        unique, repeats = name, 0
        while unique.lower() in taken:
            repeats += 1
            unique = f"{name}_{repeats}"
        if repeats:
            notes.append(Note("repeated_name", {"number": len(result) + 1, "name": name, "new_name": unique}))
        taken.add(unique.lower())
        result.append(unique)
    return result, tuple(notes)


def made_up_names(width: int) -> list[str]:
    return [f"x{position}" for position in range(width)]


def _named(names: Any, cells: Callable[[int], Cells], n_rows: int) -> Source:
    distinct, notes = distinct_names(list(names))
    return Source(distinct, cells, n_rows, notes=notes)


def _from_array(array: Values) -> Source:
    if array.dtype.names:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise InputError(
            f"Expected a table of rows and columns, but got {array.ndim}-dimensional input. "
            "Reshape your data: reshape(-1, 1) makes one column, and reshape(1, -1) one row. "
            "Give texts a column's name, as in {'text': texts}."
        )
    if np.ma.isMaskedArray(array):
        array = np.ma.filled(array.astype(float), np.nan)
    plain = np.asarray(array)
    return Source(made_up_names(plain.shape[1]), lambda at: as_cells(plain[:, at]), len(plain), named=False)


def _from_anndata(data: Any) -> Source:
    """The genes, and then the columns of ``obs``. As in scanpy, ``raw`` comes first, since ``X`` is often scaled."""
    genes = data if data.raw is None else data.raw
    if (values := genes.X) is None:
        raise InputError("The AnnData has no X. Set it to the layer that is to be explained.")
    matrix = Matrix(compressed(values), [_from_pandas(series) for _, series in data.obs.items()])
    source = _named([*genes.var_names, *data.obs.columns], matrix.cells, data.n_obs)
    notes = source.notes if data.raw is None else (Note("raw_matrix"), *source.notes)
    return replace(source, notes=notes, row_index=data.obs_names, matrix=matrix)


def annotations_of(source: Source) -> pl.DataFrame:
    """A matrix's rows without the matrix: their names and their annotations, if they have any."""
    assert source.matrix is not None
    columns = dict(zip(source.names[source.matrix.width :], source.matrix.annotations, strict=True))
    if source.row_index is None:
        return pl.DataFrame(columns)
    name = distinct_names([*columns, source.row_index.name or "obs_name"])[0][-1]
    return pl.DataFrame({name: as_cells(source.row_index.tolist()), **columns})


def _from_mapping(data: dict[Any, Any]) -> Source:
    columns = [
        value if hasattr(value, "__len__") and not isinstance(value, str) else [value] for value in data.values()
    ]
    lengths = {len(column) for column in columns}
    if len(lengths) > 1:
        raise InputError(f"The columns have different lengths, from {min(lengths)} to {max(lengths)}.")
    return _named(data, lambda at: as_cells(columns[at]), max(lengths, default=0))


def _from_arrow(array: Any) -> pl.Series:
    if getattr(array.type, "tz", None):  # polars knows no zone such as +05:30.
        array = array.cast(dependencies.get_pyarrow().timestamp(array.type.unit, "UTC"))
    return pl.Series(array)


def _from_pandas(series: Any) -> Cells:
    """Convert without pyarrow, which a pandas user may not have."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return as_cells(series.to_numpy())
    if getattr(dtype, "tz", None):
        return pl.Series(series.to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
    if dtype.kind in "fiub":
        plain = pl.Series(series.to_numpy(getattr(dtype, "numpy_dtype", float), na_value=0))
        return plain.scatter(np.flatnonzero(series.isna()), None)
    try:
        codes, values = series.factorize()
    except TypeError:  # Cells that cannot be hashed, such as lists.
        return _from_objects(series.tolist())
    cells = _from_objects([*values.tolist(), None]).gather(codes)
    if dtype.name != "category":
        return cells
    if dtype.ordered and cells.dtype == pl.String:
        return cells.cast(pl.Enum(list(dict.fromkeys(map(str, dtype.categories)))), strict=False).alias(DECLARED_ORDER)
    if dtype.ordered and cells.dtype.is_numeric() and dtype.categories.is_monotonic_increasing:
        return cells.alias(DECLARED_ORDER)
    return cells.cast(pl.Categorical) if cells.dtype == pl.String else cells.alias(DECLARED_CATEGORY)


def _from_objects(values: Sequence[Any]) -> pl.Series:
    """Python objects keep their type if they share one, and otherwise become text."""
    plain = [
        None if is_missing(value) else value.item() if isinstance(value, np.generic) else value for value in values
    ]
    types = {type(value) for value in plain} - {type(None)}
    if types and types <= {list, tuple, np.ndarray} and (vectors := _from_vectors(plain)) is not None:
        return vectors
    if types & {dict, list, tuple, set, np.ndarray}:
        return pl.Series([None] * len(plain), dtype=pl.List(pl.Null))
    are_floats = types == {int, float} and all(abs(value) < EXACT_INTEGERS for value in plain if type(value) is int)
    if len(types) == 1 or are_floats:
        series = pl.Series(plain, dtype=pl.Float64 if float in types else None, strict=False)
        if series.dtype != pl.Object and series.null_count() == plain.count(None):
            return series
    return pl.Series([None if value is None else str(value) for value in plain], dtype=pl.String)


def _from_vectors(cells: Sequence[Any]) -> pl.Series | None:
    """None unless the cells are lists of floats, all of one length, or missing."""
    arrays = [cell for cell in cells if cell is not None]
    if len({len(array) for array in arrays}) > 1 or not len(arrays[0]):
        return None
    if not all(isinstance(number, float | np.floating) for array in arrays for number in array[:1]):
        return None
    try:
        vectors = pl.Series(np.array(arrays, float))
    except (TypeError, ValueError):
        return None
    places = np.cumsum([cell is not None for cell in cells]) - 1
    return vectors.gather(
        pl.Series([None if cell is None else int(at) for cell, at in zip(cells, places, strict=True)])
    )


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")
