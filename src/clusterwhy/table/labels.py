"""Cluster labels and class labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ..support.errors import InputError
from .categories import group_spellings
from .loading import position_of
from .source import Source, as_cells
from .table import Indices, Values
from .text import GAP_WORDS

Label = bool | int | float | str

MAX_CLUSTERS = 1000


@dataclass(frozen=True)
class Labels:
    """The distinct labels in order, and each row's index among them, which is -1 where a row has no label."""

    classes: tuple[Label, ...]
    codes: Indices

    @property
    def counts(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.classes))

    def take(self, rows: Any) -> "Labels":
        return Labels(self.classes, self.codes[rows])

    def to_array(self) -> Values:
        return label_array(self.classes)[self.codes]


def label_array(labels: Any) -> Values:
    """Labels as an array: of objects for text, which NumPy's own strings would pad and cut."""
    return np.array(labels, dtype=object if any(isinstance(label, str) for label in labels) else None)


def is_noise(label: object) -> bool:
    return isinstance(label, int | float) and label < 0 and float(label).is_integer()


def label_column(source: Source, name: str) -> Labels:
    """The labels in a column, gaps allowed. In a text file they are numbers if every one of them is.

    Words in a text file that differ only in case or spacing are one label, in its commonest spelling.
    """
    cells = source.cells(position_of(source, name))
    if source.from_text:
        text = pl.Series(cells).str.strip_chars()
        present = pl.select(pl.when(~text.str.to_lowercase().is_in(GAP_WORDS)).then(text)).to_series()
        numbers = (present.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
        words = text.replace("", None)  # Among words, NA may be a label.
        is_code = present.str.contains(r"^0\d").any()
        cells = next((some for some in numbers if some.null_count() == present.null_count() and not is_code), words)
        if cells is words and words.n_unique() <= 2 * MAX_CLUSTERS:
            cells = words.replace(dict(group_spellings(dict(words.drop_nulls().value_counts(name="\0").rows()))[1]))
    return read_labels(cells, source.n_rows, allow_gaps=True)


def read_labels(labels: Any, n_rows: int, *, allow_gaps: bool = False) -> Labels:
    """Check and encode one label for each row, from a series of any library, an array or a list."""
    if labels is None:
        raise InputError("Labels are needed: this method requires y to be passed, but the target y is None.")
    shape = labels.shape if hasattr(labels, "shape") else np.asarray(labels, dtype=object).shape
    if len(shape) == 2 and shape[1] == 1:
        labels = np.asarray(labels)[:, 0]
    elif len(shape) != 1:
        raise InputError(f"Labels must be one column, but they have the shape {shape}.")
    series = pl.Series(as_cells(labels))
    if series.len() != n_rows:
        raise InputError(
            f"Got {series.len():,} labels for {n_rows:,} rows, but each row needs exactly one. "
            "If you dropped rows before clustering, drop the same rows from the table."
        )
    if series.dtype.is_float():
        series = series.fill_nan(None)
        if series.is_infinite().any():
            raise InputError("Labels must not be infinity.")
    elif not series.dtype.is_integer() and series.dtype != pl.Boolean:
        series = series.cast(pl.String)
    if series.null_count() and not allow_gaps:
        raise InputError(f"{series.null_count():,} of the labels are missing (NaN). Drop those rows, or label them.")
    classes = series.drop_nulls().unique().sort()
    if classes.len() > MAX_CLUSTERS:
        raise InputError(
            f"The labels have {classes.len():,} different values, and the limit is {MAX_CLUSTERS:,}. "
            "Are they continuous measurements or identifiers?"
        )
    codes = series.replace_strict(classes, range(classes.len()), default=-1, return_dtype=pl.Int64)
    return Labels(tuple(classes), codes.fill_null(-1).to_numpy().astype(np.intp))
