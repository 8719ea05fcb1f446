"""Cluster labels and class labels."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ..support.arrays import Indices, Mask, Values
from ..support.errors import InputError, first_line
from .categories import folded, group_spellings
from .column import EXACT_INTEGERS
from .fitted_range import check_fitted_range
from .limits import check_has_rows
from .loading import Missing, codes_by_column, position_of, resolve_name
from .notation import MISSING_WORDS, keep_where
from .pairing import in_row_order
from .reading import as_code, as_text
from .source import Source, as_one_column

Label = bool | int | float | str

MAX_CLUSTERS = 1000
MOST_LABEL_CELLS = 2 * MAX_CLUSTERS  # Several spellings may be one cluster.


@dataclass(frozen=True)
class Labels:
    """The distinct labels in order, and each row's index among them, which is -1 where a row has no label."""

    classes: tuple[Label, ...]
    codes: Indices

    @property
    def counts(self) -> Indices:
        return np.bincount(self.codes, minlength=len(self.classes))

    def take(self, rows: Indices | Mask | slice) -> "Labels":
        return Labels(self.classes, self.codes[rows])

    def to_array(self) -> Values:
        return label_array(self.classes)[self.codes]


def label_array(labels: Any) -> Values:
    """Labels as an array: of objects for text, which NumPy's own strings would pad and cut."""
    return np.array(labels, dtype=object if any(isinstance(label, str) for label in labels) else None)


def is_noise(label: object) -> bool:
    """Whether a label is a negative integer, as a number or as text."""
    if isinstance(label, str):
        return bool(re.fullmatch(r"-[1-9][0-9]*(?:\.0)?", label))
    return isinstance(label, int | float) and label < 0 and float(label).is_integer()


def label_column(source: Source, name: str) -> Labels:
    """The labels in a column, of which some may be missing."""
    cells = source.cells(position_of(source, name))
    return read_labels(
        _parse_labels(pl.Series(cells)) if source.from_text else cells, source.n_rows, allow_missing=True
    )


def _parse_labels(cells: pl.Series) -> pl.Series:
    """Numbers where they lose nothing. Otherwise words, those that differ only in case or spacing being one label."""
    text = cells.str.strip_chars()
    present = keep_where(text, ~text.str.to_lowercase().is_in(MISSING_WORDS))
    if not present.str.contains(r"^0\d").any():  # A leading zero makes digits a code.
        for dtype in (pl.Int64, pl.Float64):
            numbers = present.cast(dtype, strict=False)
            if numbers.count() == present.count() and _loses_nothing(numbers, present):
                return numbers
    are_numerals = present.cast(pl.Float64, strict=False).count() == present.count()
    words = (present if are_numerals else text.replace("", None)).alias("word")  # Among words, NA may be a label.
    if words.n_unique() > MOST_LABEL_CELLS:
        return words
    _, spellings = group_spellings(dict(words.drop_nulls().value_counts().rows()))
    return words.replace(dict(spellings))


def _loses_nothing(numbers: pl.Series, text: pl.Series) -> bool:
    """Whether the numbers are whole, or print as they were written. The sub-cluster 1.10 is not 1.1."""
    if numbers.dtype.is_integer() or ((numbers % 1 == 0) & (numbers.abs() < EXACT_INTEGERS)).all():
        return True
    return numbers.n_unique() == text.n_unique() and (as_text(numbers) == text.str.strip_suffix(".0")).all()


def check_label_count(n_values: int, most: int = MAX_CLUSTERS) -> None:
    if n_values > most:
        raise InputError(
            f"The labels have {n_values:,} different values or more, and the limit is {MAX_CLUSTERS:,}. "
            "Are they continuous measurements or identifiers?"
        )


def read_labels(labels: Any, n_rows: int, *, allow_missing: bool = False) -> Labels:
    """Check and encode one label for each row, from a series of any library, an array or a list."""
    if labels is None:
        raise InputError("Labels are needed: this method requires y to be passed, but the target y is None.")
    series = as_one_column(labels, "Labels")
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
    if series.null_count() and not allow_missing:
        raise InputError(f"{series.null_count():,} of the labels are missing (NaN). Drop those rows, or label them.")
    classes = series.drop_nulls().unique().sort()
    check_label_count(classes.len())
    codes = series.replace_strict(classes, range(classes.len()), default=-1, return_dtype=pl.Int64)
    return Labels(tuple(classes), codes.fill_null(-1).to_numpy().astype(np.intp))


@dataclass(frozen=True)
class GivenLabels:
    """Labels in the order in which they are shown, where they came from in words, and their column if they have one."""

    labels: Labels
    origin: str
    column: str | None = None


def read_given_labels(labels: Any, source: Source, data: Any, missing: Missing = ()) -> GivenLabels:
    """Read labels for the rows of ``source``. A model is asked about ``data``, the table as the user holds it."""
    check_has_rows(source.n_rows)
    if isinstance(labels, str):
        name = resolve_name(source, labels)
        known = _without_codes(label_column(source, name), source, name, missing)
        return GivenLabels(_sort_classes(known), f"from {name!r}", name)
    origin = "as given"
    if is_model(labels):
        labels, origin = _from_model(labels, data, source.n_rows), f"from {type(_last_step(labels)).__name__}"
    else:
        labels = in_row_order(labels, source)
    return GivenLabels(_sort_classes(read_labels(labels, source.n_rows, allow_missing=True)), origin)


def _without_codes(labels: Labels, source: Source, name: str, missing: Missing) -> Labels:
    """Take away the labels that are codes for a missing value.

    A number counts only if it was given for this column: 0 may be a code in all others, and a cluster here.
    """
    codes = [code for code in map(as_code, codes_by_column(source, missing)[name]) if isinstance(code, str)]
    by_name = {key: given for key, given in missing.items() if key is not None} if isinstance(missing, Mapping) else {}
    words = {folded(str(as_code(code))) for code in (*codes, *codes_by_column(source, by_name)[name])}
    kept = [at for at, label in enumerate(labels.classes) if folded(str(as_code(label))) not in words]
    places = np.full(len(labels.classes) + 1, -1, np.intp)
    places[kept] = np.arange(len(kept))
    return Labels(tuple(labels.classes[at] for at in kept), places[labels.codes])


def can_predict(given: Any) -> bool:
    """Whether it is a function or has a ``predict`` method. A pandas column of that name is no method."""
    return not isinstance(given, type) and callable(getattr(given, "predict", given))


def is_model(given: Any) -> bool:
    """Whether it can predict, or is a clusterer that only labels the rows that it was fitted on."""
    return can_predict(given) or hasattr(type(given), "fit")


def _last_step(model: Any) -> Any:
    return model.steps[-1][1] if hasattr(model, "steps") else model


def own_labels(model: Any, n_rows: int | None) -> Any:
    """A clusterer's ``labels_`` if they come before its ``predict``, else None. ``n_rows`` is None for unordered rows.

    It may have been fitted on a scaled copy of the table, which only a pipeline's ``predict`` knows of.
    """
    own = getattr(_last_step(model), "labels_", None)
    if own is None or not can_predict(model):
        return own
    return own if len(own) == n_rows and not hasattr(model, "steps") else None


def _from_model(model: Any, data: Any, n_rows: int) -> Any:
    if (own := own_labels(model, n_rows)) is not None:
        return own
    name = type(_last_step(model)).__name__
    if not can_predict(model):
        raise InputError(f"This {name} has no labels. Fit it first, or pass it as method.")
    try:
        names = getattr(model, "feature_names_in_", None)
        rows = data if names is None or not hasattr(data, "columns") else data[list(names)]
        answers = getattr(model, "predict", model)(rows)
    except Exception as error:  # The model is the user's own, and may raise anything.
        if (own := own_labels(_last_step(model), n_rows)) is not None and len(own) == n_rows:
            return own
        reason = first_line(error)
        raise InputError(f"This {name} cannot label the table: {reason}. Pass its labels as an array.") from error
    check_fitted_range(model, rows)
    return answers


def _sort_classes(labels: Labels) -> Labels:
    """Whole floats become integers. Digits in text sort by value, so that c2 comes before c10. Noise is last."""
    if not labels.classes:
        raise InputError("All the labels are missing.")
    classes = labels.classes
    if all(isinstance(label, float) and label.is_integer() and abs(label) < EXACT_INTEGERS for label in classes):
        classes = tuple(map(int, classes))

    def key(label: Label) -> Any:
        if not isinstance(label, str):
            return is_noise(label), label
        parts = enumerate(re.split(r"(\d{1,18})", label))
        return is_noise(label), [int(part) if at % 2 else part.casefold() for at, part in parts]

    order = sorted(range(len(classes)), key=lambda code: key(classes[code]))
    return Labels(tuple(classes[code] for code in order), np.append(np.argsort(order), -1)[labels.codes])
