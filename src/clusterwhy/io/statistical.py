"""SPSS, Stata and SAS files, with their labels."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from ..data.reading import as_code
from ..data.source import Source, as_source
from ..support.errors import InputError
from ..support.writing import PathLike

_PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}
_BY_START = {b"$FL2": "sav", b"$FL3": "sav", b"<stata_dta>": "dta", b"HEADER RECORD*******LIB": "xport"}
_BY_SUFFIX = {".por": "por", ".dta": "dta", ".sas7bdat": "sas7bdat"}


def statistical_format(start: bytes, name: str) -> str | None:
    """pyreadstat's name for the format, if it is one of these."""
    by_start = (form for magic, form in _BY_START.items() if start.startswith(magic))
    return next(by_start, _BY_SUFFIX.get(PurePath(name).suffix.lower()))


def read_statistical(raw: bytes, form: str, path: PathLike, encoding: str | None) -> tuple[Source, pl.DataFrame]:
    """A column whose values all have labels holds those labels. Values that the file declares missing are missing."""
    program = _PROGRAMS[form]
    if find_spec("pyreadstat") is None:
        raise InputError(
            f"reading {program} files needs the stats extra. Install it with: pip install 'clusterwhy[stats]'"
        )
    import pyreadstat

    options: dict[str, Any] = {"encoding": encoding} if encoding and form != "por" else {}
    # SAS keeps value labels in a file of their own.
    catalogs = (Path(path).with_suffix(".sas7bcat"), Path(path).with_name("formats.sas7bcat"))
    catalog = next(filter(Path.is_file, catalogs), None)
    try:
        frame, header = getattr(pyreadstat, f"read_{form}")(io.BytesIO(raw), output_format="polars", **options)
        labels, declared = header.variable_value_labels, {}
        if form == "sav" and labels:  # Its missing codes are listed only where they are not to be dropped.
            _, listing = pyreadstat.read_sav(
                io.BytesIO(raw), metadataonly=True, user_missing=True, output_format="polars", **options
            )
            declared = listing.missing_ranges
        if form == "sas7bdat" and catalog:
            formats = pyreadstat.read_sas7bcat(catalog, output_format="polars", **options)[1].value_labels
            labels = {name: formats[used] for name, used in header.variable_to_label.items() if used in formats}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"it is no {program} file that can be opened ({error})") from None
    frame = pl.DataFrame([_label_values(cells, labels.get(cells.name, {})) for cells in frame])
    source = as_source(frame)
    names = dict(zip(frame.columns, source.names, strict=True))
    variable_labels = {names[name]: label for name, label in header.column_names_to_labels.items() if label}
    labelled = [cells.name for cells in frame if isinstance(cells.dtype, pl.Enum)]
    value_labels = {names[name]: _list_codes(labels[name], declared.get(name, [])) for name in labelled}
    ordinal = frozenset(names[name] for name, measure in header.variable_measure.items() if measure == "ordinal")
    return replace(source, variable_labels=variable_labels, value_labels=value_labels, ordinal=ordinal), frame


def _list_codes(labels: Mapping[Any, str], missing_ranges: Sequence[Any]) -> dict[str, str | None]:
    """Each code as text, with its label, or with None if it is declared missing."""
    ranges = [(span["lo"], span["hi"]) for span in missing_ranges]
    codes = [*labels, *(low for low, high in ranges if low == high)]
    missing = {code for code in codes if any(low <= code <= high for low, high in ranges)}
    texts = {code: code if isinstance(code, str) else str(as_code(code)) for code in codes}
    return {texts[code]: None if code in missing else labels[code] for code in codes}


def _label_values(cells: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Numbers of which only some have labels, such as the two ends of a scale, stay numbers."""
    if cells.dtype == pl.String:
        cells = cells.replace("", None)
    present = cells.drop_nulls().unique().to_list()
    if not present or any(value not in labels for value in present):
        return cells
    codes = sorted(code for code in labels if isinstance(code, str) == (cells.dtype == pl.String))
    in_order = pl.Enum(list(dict.fromkeys(labels[code] for code in codes)))
    return cells.replace_strict(present, [labels[value] for value in present], return_dtype=pl.String).cast(in_order)
