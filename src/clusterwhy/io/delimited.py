"""Splitting a text file into a grid of cells, whatever its separator."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import chardet
import polars as pl

from ..data.limits import MAX_GRID_CELLS, check_shape
from ..support.errors import InputError
from ..support.options import option

SPACES = " "  # As a separator, any run of spaces and tabs.

_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": SPACES, "pipe": "|"}
HEAD_RECORDS = 300  # The separator and the layout are found from these.
_HEAD_CHARACTERS = 2_000_000
# A separator scores the share of records that it splits. By trial: an uneven record counts a little less, commas may be
# decimal, spaces also part words, and below the last figure the file has one column.
_UNEVEN_WEIGHT, _COMMA_WEIGHT, _SPACES_WEIGHT, _LEAST_SCORE = 0.9, 0.9, 0.7, 0.3
# A few words cannot tell the Latin code pages apart, so only the commonest of them is a candidate.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "gb18030")


@dataclass(frozen=True)
class CellGrid:
    """Every record of a file or sheet as text, with what is needed to write it back.

    ``lengths`` holds the number of cells in each of the first records, or in all of them if a later one is longer.
    """

    cells: pl.DataFrame
    separator: str | None = None
    lengths: tuple[int, ...] = ()
    newline: str = "\n"
    encoding: str = "utf-8"
    preamble: str = ""

    @property
    def needs_byte_order_mark(self) -> bool:
        """Whether a copy in UTF-8 needs a byte order mark, for the program that saved this file to read it."""
        return self.encoding not in ("ascii", "utf-8")


def read_grid(raw: bytes, separator: str | None, encoding: str | None) -> CellGrid:
    encoding = (
        encoding or chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    )
    try:
        text = raw.decode(encoding).rstrip("\0\x1a")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}") from None
    except UnicodeError:
        raise InputError(f"it is not {encoding} text, a workbook or Parquet. Set {option('encoding')}") from None
    if "\0" in text:
        raise InputError("it is not text, a workbook or Parquet: it holds NUL characters")
    text = text.removeprefix("\ufeff")
    preamble = ""
    if hint := re.match(r'"?sep=(.)"?[\r\n]+', text):  # Excel's own way to name the separator.
        preamble, text, separator = hint[0], text[hint.end() :], separator or hint[1]
    head = text[:_HEAD_CHARACTERS]
    separator = _NAMES.get(separator.lower(), separator) if separator else _find_separator(head)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"the separator must be one plain character, or 'tab', not {separator!r}")
    lengths = [len(record) for record in islice(_records(head, separator), HEAD_RECORDS)]
    check_shape(text.count("\n"), max(lengths, default=0), MAX_GRID_CELLS)
    cells = _split_quickly(text, separator, max(lengths, default=0))
    if cells is None:
        records = list(_records(text, separator, strict=True))
        lengths = [len(record) for record in records]
        check_shape(len(records), max(lengths, default=0), MAX_GRID_CELLS)
        cells = _as_frame(records)
    if separator == "\t" and (aligned := _drop_padding(cells, lengths)) is not None:
        cells, lengths = aligned, []
    newline = "\r\n" if "\r\n" in head else "\n"
    return CellGrid(cells, separator, tuple(lengths), newline, codecs.lookup(encoding).name, preamble)


def _records(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    lines: Iterator[str] = io.StringIO(text, newline="")
    if separator == SPACES:
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    csv.field_size_limit(2**31 - 1)
    start = 1
    for record in reader:
        if strict and reader.line_num > start and text.count('"') % 2:
            raise InputError(f"the quote that opens on line {start} may never close")
        start = reader.line_num + 1
        yield record


def _find_separator(head: str) -> str:
    """The separator that gives most records the same number of cells. Commas lose ties, as they may be decimal."""

    def evenness(separator: str) -> float:
        records = [record for record in islice(_records(head, separator), HEAD_RECORDS) if any(map(str.strip, record))]
        lengths = Counter(len(record) for record in records if len(record) > 1)
        if not lengths:
            return 0.0
        width, count = lengths.most_common(1)[0]
        if separator == SPACES:  # Words in a single column are no table: there must be numbers.
            numeric = sum(bool(re.fullmatch(r"[-+.\deE]+", cell)) for cell in records[-1])
            return _SPACES_WEIGHT * count / len(records) if numeric and len(records[0]) >= width - 1 else 0.0
        if separator == "," and width == 2 and "," not in head.partition("\n")[0] and _are_decimals(records[1:]):
            return 0.0
        share = (count + _UNEVEN_WEIGHT * (lengths.total() - count)) / len(records)
        return share * _COMMA_WEIGHT if separator == "," else share

    scores = {separator: evenness(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > _LEAST_SCORE else "\t"


def _are_decimals(records: list[list[str]]) -> bool:
    return all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(record)) for record in records)


def _split_quickly(text: str, separator: str, width: int) -> pl.DataFrame | None:
    """Split with polars, unless the quoting, the line ends or a long record need a more forgiving reader."""
    edge = re.escape(separator)
    quoted = rf'"(?<![^{edge}\n]")[^"]*(?:""[^"]*)*"(?![^{edge}\r\n])'
    if not width or separator == SPACES or re.search(r"\r(?!\n)", text):
        return None
    if '"' in text and '"' in re.sub(quoted, "", text):
        return None
    # A first record of full width, since polars takes the width from it.
    padded = f"{separator.join('x' * width)}\n{text}".encode()
    try:
        return pl.read_csv(padded, has_header=False, separator=separator, infer_schema=False).slice(1)
    except pl.exceptions.PolarsError:
        return None


def _as_frame(records: list[list[str]]) -> pl.DataFrame:
    rows = pl.Series(records, dtype=pl.List(pl.String))
    width = max(map(len, records), default=0)
    return pl.DataFrame({f"column_{at}": rows.list.get(at, null_on_oob=True).replace("", None) for at in range(width)})


def _drop_padding(cells: pl.DataFrame, lengths: list[int]) -> pl.DataFrame | None:
    """The cells closed up, if some records are longer only because extra tabs line their cells up."""
    usual = Counter(length for length in lengths if length > 1).most_common(1)
    if not usual or usual[0][0] == cells.width:
        return None
    filled = cells.select(pl.concat_list(pl.all()).list.drop_nulls()).to_series()
    counts = filled.list.len()
    if counts.filter(counts > 1).n_unique() != 1:
        return None
    return _as_frame(filled.to_list())
