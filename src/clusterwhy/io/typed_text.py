"""Text formats whose cells have types: JSON and ARFF."""

import io
import re

import polars as pl

from ..support.errors import InputError
from .charsets import FORMATS

_BOM = rb"(?:\xef\xbb\xbf)?"
_JSON_START = re.compile(_BOM + rb'\s*(?:\[\s*)?\{\s*"|\s*\[\s*\[')
_JSON_LINES_START = re.compile(rb"\{[^\n]*\}\s*\n\s*\{")
_ARFF_START = re.compile(_BOM + rb"(?:\s*%[^\n]*\n)*\s*@relation\s", re.IGNORECASE)


def is_json(start: bytes) -> bool:
    return bool(_JSON_START.match(start))


def is_arff(start: bytes) -> bool:
    return bool(_ARFF_START.match(start))


def read_json(raw: bytes) -> pl.DataFrame:
    """Objects, one on each line or in an array, which may be in a wrapper. Nested keys give names such as a.b."""
    raw = raw.removeprefix(b"\xef\xbb\xbf").strip()
    if raw.startswith(b"[") and raw[1:].lstrip().startswith(b"["):
        raise InputError(f"it is a JSON array of arrays. Write an object for each row, or save it as {FORMATS}")
    read = pl.read_ndjson if _JSON_LINES_START.match(raw) else pl.read_json
    frame = _flatten(read(raw, infer_schema_length=None))
    if frame.height > 1 or raw.startswith(b"["):
        return frame
    tables = [cells for cells in frame if isinstance(cells.dtype, pl.List) and cells.dtype.inner == pl.Struct]
    if len(tables) == 1:
        return _flatten(tables[0][0].struct.unnest())
    if b"\n" in raw or tables:
        raise InputError(f"it is JSON, but not one list of rows. Write an object for each row, or save it as {FORMATS}")
    return frame


def read_arff(raw: bytes) -> pl.DataFrame:
    """Weka's format. A nominal attribute is a category even if its values are digits."""
    from scipy.io import arff

    # SciPy holds nominal values as ASCII, so other letters pass through it as escapes.
    text = re.sub(r"[^\0-\x7f]", lambda letter: f"&#{ord(letter[0])};", raw.decode("utf-8-sig", "replace"))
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


def _flatten(frame: pl.DataFrame) -> pl.DataFrame:
    while nested := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame
