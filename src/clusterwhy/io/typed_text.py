"""Text formats whose cells have types: JSON and ARFF."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from ..support.errors import InputError
from .charsets import FORMATS, decode_text

_BOM = rb"(?:\xef\xbb\xbf)?"
# An object, an array of them, or an array of arrays. A header such as [[1]],[[2]] is none.
_JSON_START = re.compile(_BOM + rb'\s*(?:(?:\[\s*)?\{\s*"|\[\s*\[[^\]]*\]\s*(?:,\s*\[|\]\s*\Z))')
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_NOT_BLANK = re.compile(r"\S")
_ARFF_START = re.compile(_BOM + rb"(?:\s*%[^\n]*\n)*\s*@relation\s", re.IGNORECASE)


def is_json(start: bytes, name: str) -> bool:
    return name.lower().endswith(_JSON_SUFFIXES) or bool(_JSON_START.match(start))


def is_arff(start: bytes) -> bool:
    return bool(_ARFF_START.match(start))


def read_json(raw: bytes, encoding: str | None) -> pl.DataFrame:
    """Objects, one after another or in an array, which may be in a wrapper. Nested keys give names such as a.b."""
    try:
        # Unlike polars, the json module takes the NaN that Python writes, and names the line of a fault.
        rows = list(_json_values(raw.decode(encoding or json.detect_encoding(raw))))
    except (ValueError, LookupError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error}). Mend it, or save the table as {FORMATS}") from None
    if not rows:
        raise InputError("it is empty")
    if len(rows) == 1:
        rows = _unwrap(rows[0])
    if not _are_objects(rows):
        raise InputError(f"it is JSON, but not a list of objects. Write one for each row, or save it as {FORMATS}")
    try:
        return pl.json_normalize(rows, strict=False, infer_schema_length=None)
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        raise InputError("a key holds values of types that no one column can hold. Give each key one type") from None


def _json_values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while start := _NOT_BLANK.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _unwrap(value: Any) -> list[Any]:
    """The rows of a document: its array, the one array of objects in it, or itself if it is flat."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    nested = [part for part in value.values() if isinstance(part, list | dict)]
    tables = list(filter(_are_objects, nested))
    if len(tables) == 1:
        return list(tables[0])
    return [] if nested else [value]


def _are_objects(rows: Any) -> bool:
    return isinstance(rows, list) and bool(rows) and all(isinstance(row, dict) for row in rows)


def read_arff(raw: bytes, encoding: str | None) -> pl.DataFrame:
    """Weka's format. A nominal attribute is a category even if its values are digits."""
    from scipy.io import arff

    text = decode_text(raw, encoding)
    # SciPy holds nominal values as ASCII, so other letters pass through it as escapes.
    text = re.sub(r"[^\0-\x7f]", lambda letter: f"&#{ord(letter[0])};", text)
    try:
        rows, header = arff.loadarff(io.StringIO(text, newline=None))
    except (arff.ArffError, NotImplementedError, ValueError, IndexError, StopIteration) as error:
        raise InputError(f"it is an ARFF file that SciPy does not read ({error}). Save it as {FORMATS}") from None
    columns = {}
    for name, kind in zip(header.names(), header.types(), strict=True):
        if kind == "nominal":
            values = [None if cell == b"?" else _unescape(cell.decode()) for cell in rows[name]]
            cells = pl.Series(values, dtype=pl.Categorical)
        else:
            cells = pl.Series(rows[name].astype("M8[us]" if kind == "date" else float), nan_to_null=True)
        columns[_unescape(name)] = cells
    return pl.DataFrame(columns)


def _unescape(text: str) -> str:
    return re.sub(r"&#(\d{3,6});", lambda number: chr(int(number[1])), text).strip("'\"")
