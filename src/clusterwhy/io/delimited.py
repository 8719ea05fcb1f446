"""Splitting a text file into records and cells, a block at a time, so that it is read alike at any size.

polars' CSV reader splits a block that is regular. It refuses what spreadsheets accept, such as the quote in
``5" nail`` or cells lined up by spaces, so such a block is split by the patterns of ``CsvDialect``.
"""

import codecs
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO, Any, NamedTuple

import polars as pl

from ..data.limits import MAX_GRID_CELLS, check_shape
from ..support.errors import InputError
from ..support.options import option
from .charsets import PADDING, find_encoding, unread_format

SPACES = " "  # As a separator, any run of spaces and tabs.
HEAD_RECORDS = 300  # The separator and the layout are found from these.
BLOCK_CHARACTERS = 2**21
CHANGED = "The file changed while it was read. Try again."

_COLUMNS_TO_A_BLOCK = 2000  # A wider file has longer blocks, since each column of each block costs a few calls.
_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": SPACES, "pipe": "|"}
_HEAD_CHARACTERS, _LONGEST_RECORD = 2**21, 2**26
# A separator scores the share of records that it splits. By trial: an uneven record counts a little less, commas may be
# decimal, spaces also part words, and below the last figure the file has one column.
_UNEVEN_WEIGHT, _COMMA_WEIGHT, _SPACES_WEIGHT, _LEAST_SCORE = 0.9, 0.9, 0.7, 0.3
_QUOTED = r'"(?:[^"]|"")*"'
_SPACED_NUMBERS = re.compile(r"(?:^|\t) *(?:-?[\d.]+ {2,}|-?\d+\.\d* )-?[\d.]+(?: +-?[\d.]+)* *(?:\t|$)")
_FINAL_CTRL_Z = "clusterwhy.final_ctrl_z"


def _skip_final_ctrl_z(error: UnicodeError) -> tuple[str, int]:
    """Windows' ``copy`` ends even a file in UTF-16 with this one byte, which is half a character there."""
    if isinstance(error, UnicodeDecodeError) and error.object[error.start :] == b"\x1a":
        return "", error.end
    raise error


codecs.register_error(_FINAL_CTRL_Z, _skip_final_ctrl_z)


@dataclass(frozen=True)
class CsvDialect:
    """How cells are parted. If every record fills ``usual_length`` cells, further tabs only line them up."""

    separator: str
    usual_length: int = 0

    @property
    def edge(self) -> str:
        return r" \t" if self.separator == SPACES else rf"\x{ord(self.separator):02x}"

    @property
    def regular_cell(self) -> str:
        return rf'(?:{_QUOTED}|[^"{self.edge}\r\n]*)'

    @property
    def _cell(self) -> str:
        """Only at the start of a cell does a quote open. One that never closes runs to the end."""
        return rf'(?: *"(?:[^"]|"")*(?:"|\z))?[^{self.edge}\r\n]*'

    def is_regular(self, text: str) -> bool:
        """Whether quotes stand only round whole cells, and every line ends in a line feed."""
        if self.separator == SPACES:
            return False
        if '"' not in text:
            return "\r" not in text or text.count("\r") == text.count("\r\n")
        cell = self.regular_cell
        return bool(pl.Series([text]).str.contains(rf"\A{cell}(?:(?:{self.edge}|\r?\n){cell})*\z").item())

    def split_records(self, text: str) -> pl.Series:
        """Each record's own text, with its line end."""
        record = rf"{self._cell}(?:[{self.edge}]{self._cell})*(?:\r\n|\r|\n|\z)"
        records = pl.Series([text]).str.extract_all(record)[0]
        return records.filter(records != "")

    def split_cells(self, records: pl.Series) -> pl.Series:
        """A list of cells for each record, still in their quotes."""
        lines = records.str.strip_chars_end("\r\n")
        if self.separator == SPACES:
            return lines.str.extract_all(rf"{_QUOTED}[^ \t]*|[^ \t]+")
        cells = (lines + self.separator).str.extract_all(rf"(?: *{_QUOTED})?[^{self.edge}]*{self.edge}")
        cells = cells.list.eval(pl.element().str.strip_suffix(self.separator))
        if not self.usual_length:
            return cells
        filled = cells.list.eval(pl.element().filter(pl.element() != ""))
        return pl.select(pl.when(filled.list.len() == self.usual_length).then(filled).otherwise(cells)).to_series()

    def find_open_quote(self, records: pl.Series) -> int | None:
        """The first record with a quote that runs past its line, and does not close at the end of a cell."""
        rest = rf"[^{self.edge}\r\n]*"
        plain = rf' *(?:[^ "{self.edge}\r\n]{rest})?'
        lines = records.str.strip_chars_end("\r\n")

        def consists_of(cell: str) -> pl.Series:
            return lines.str.contains(rf"\A(?:{cell})(?:[{self.edge}](?:{cell}))*\z")

        is_open = ~consists_of(f" *{_QUOTED}{rest}|{plain}")
        is_open |= lines.str.contains("[\r\n]") & ~consists_of(f" *{_QUOTED} *|{plain}")
        return int(is_open.arg_true()[0]) if is_open.any() else None


class Block(NamedTuple):
    """A run of whole records, and whether polars can split it."""

    text: str
    is_regular: bool


@dataclass(frozen=True)
class TextFile:
    """A text file and how it is written.

    Attributes
    ----------
    open
        Gives its bytes from the start, already out of any archive. A copy of the file should read these.
    preamble
        Excel's line that names the separator, which is no record.
    lengths
        The number of cells in each of the first records. No later record may fill more than the longest of them.
    """

    open: Callable[[], IO[bytes]]
    encoding: str
    dialect: CsvDialect
    preamble: str = ""
    newline: str = "\n"
    lengths: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        return max(self.lengths, default=0)

    def read_cells(self, positions: Sequence[int] | None = None) -> Iterator[pl.DataFrame]:
        """The cells of each block, in all columns or in some."""
        n_records = 0
        for block in self.read_blocks():
            cells = self.split(block, n_records, positions)
            n_records += cells.height
            yield cells

    def split(self, block: Block, n_before: int, positions: Sequence[int] | None = None) -> pl.DataFrame:
        """One row for each record, blank ones too. An empty cell is null."""
        if len(block.text) * self.width > MAX_GRID_CELLS:
            check_shape(block.text.count("\n") or block.text.count("\r"), self.width, MAX_GRID_CELLS)
        if block.is_regular and (cells := self.split_regular(block.text, columns=positions)) is not None:
            return cells
        cells = self._split_irregular(block.text, n_before)
        return cells if positions is None else cells[:, positions]

    def split_first(self, blocks: Iterator[Block], n_wanted: int | None, n_before: int = 0) -> tuple[pl.DataFrame, int]:
        """The cells of as many blocks as hold ``n_wanted`` records, or of all, and the length of their text."""
        pieces, n_records, n_characters = [], 0, 0
        for block in blocks:
            pieces.append(self.split(block, n_before + n_records))
            n_records += pieces[-1].height
            n_characters += len(block.text)
            check_shape(n_before + n_records, self.width, MAX_GRID_CELLS)
            if n_wanted and n_records >= n_wanted:
                break
        return pl.concat(pieces, rechunk=False), n_characters

    def read_text(self) -> Iterator[str]:
        """What follows the preamble, in pieces that may end anywhere."""
        size = BLOCK_CHARACTERS * max(1, self.width // _COLUMNS_TO_A_BLOCK)
        with io.TextIOWrapper(self.open(), self.encoding, _FINAL_CTRL_Z, newline="") as file:
            try:
                chunk = file.read(size).removeprefix("\ufeff").removeprefix(self.preamble)
                while following := file.read(size):
                    yield chunk
                    chunk = following
            except UnicodeError:
                cause = f"it is not {self.encoding} text, a workbook or Parquet"
                raise InputError(f"{cause}. Set {option('encoding')}") from None
        yield chunk.rstrip("\0\x1a")  # Old programs end a file with Ctrl-Z.

    def read_blocks(self) -> Iterator[Block]:
        rest = ""
        for chunk in self.read_text():
            if len(rest) > _LONGEST_RECORD:
                raise InputError(f"a record is over the limit of {_LONGEST_RECORD:,} characters. Close its quote")
            text = rest + chunk
            block = text[: text.rfind("\n") + 1]
            is_regular = bool(block) and self.dialect.is_regular(block)
            if text and not is_regular:
                block = text.removesuffix(self.dialect.split_records(text)[-1])
            rest = text[len(block) :]
            if block:
                yield Block(_without_padding(block), is_regular)
        if rest:
            yield Block(_without_padding(rest), False)

    def split_regular(self, text: str, words: Mapping[str, str] | None = None, **options: Any) -> pl.DataFrame | None:
        """None if a record is longer than the first ones, or tabs may be lining cells up.

        ``words`` has, for some columns, what they write for a missing value. polars takes the options.
        """
        separator = self.dialect.separator
        if 0 < self.dialect.usual_length < self.width:
            return None
        names = separator.join(f'"{name}"' for name in _column_names(self.width))
        if words or '"' in text:  # Some programs put quotes even round nothing.
            options["null_values"] = dict.fromkeys(_column_names(self.width), "") | dict(words or {})
        with suppress(pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            return pl.read_csv(f"{names}\n{text}".encode(), separator=separator, infer_schema=False, **options)
        return None

    def _split_irregular(self, text: str, n_before: int) -> pl.DataFrame:
        records = self.dialect.split_records(text)
        if (at := self.dialect.find_open_quote(records)) is not None:
            raise InputError(f"the quote that opens on line {n_before + at + 1} may never close")
        cells = self.dialect.split_cells(records)
        check_shape(0, int(cells.list.len().to_numpy().max()))
        spills = cells.list.slice(self.width).list.join("").str.contains(r'[^\s"]').arg_true()
        if len(spills):
            at = spills[0]
            raise spill_error(n_before + at, len(cells[at]), self.width, self.dialect.separator)
        names = _column_names(self.width)
        columns = pl.DataFrame({name: cells.list.get(at, null_on_oob=True) for at, name in enumerate(names)})
        return columns.select(_unquote(pl.all()))


@dataclass(frozen=True)
class CellGrid:
    """The records of a sheet or a text file, as text. Of a long file, only the first ones.

    Attributes
    ----------
    text
        The text file that they come from.
    sheet
        The name of the sheet that they come from. The first record is its row 1, and the first column its column A.
    """

    cells: pl.DataFrame
    text: TextFile | None = None
    sheet: str | None = None

    @property
    def separator(self) -> str | None:
        return self.text.dialect.separator if self.text else None

    @property
    def encoding(self) -> str:
        return self.text.encoding if self.text else "utf-8"

    @property
    def needs_byte_order_mark(self) -> bool:
        """Whether a copy in UTF-8 needs a byte order mark, for the program that saved this file to read it."""
        return self.encoding not in ("ascii", "utf-8")


def open_text(
    open_bytes: Callable[[], IO[bytes]], *, separator: str | None, encoding: str | None, header: int | None
) -> TextFile:
    """Find how a text file is written, except for what the user has said."""
    if not encoding:
        with open_bytes() as raw:
            encoding = find_encoding(raw)
    try:
        "".encode(encoding)
        file = TextFile(open_bytes, codecs.lookup(encoding).name, CsvDialect(","))
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}") from None
    head = next(file.read_text())
    if hint := re.match(r'"?sep=(.)"?[\r\n]+', head):  # Excel's own way to name the separator.
        file, head, separator = replace(file, preamble=hint[0]), head[hint.end() :], separator or hint[1]
    if not head.strip():
        raise InputError("it is empty")
    n_records = HEAD_RECORDS + (header or 0)
    head = _first_lines(head, n_records)
    table = "".join(head.splitlines(keepends=True)[header - 1 :]) if header else head
    separator = _NAMES.get(separator.lower(), separator) if separator else _find_separator(table)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f"the separator must be one plain character, or 'tab', not {separator!r}")
    dialect = CsvDialect(separator)
    records = dialect.split_records(head).head(n_records)
    if separator == "\t":
        dialect = CsvDialect(separator, _find_usual_length(dialect.split_cells(records)))
    lengths = tuple(dialect.split_cells(records).list.len())
    check_shape(0, max(lengths))
    return replace(file, dialect=dialect, lengths=lengths, newline="\r\n" if "\r\n" in head else "\n")


def read_grid(file: TextFile) -> CellGrid:
    return CellGrid(file.split_first(file.read_blocks(), None)[0], file)


def spill_error(record: int, length: int, width: int, separator: str | None) -> InputError:
    """A record that is longer than the others is refused, since its cells would land in the wrong columns."""
    return InputError(
        f"line {record + 1} has {length} cells where {width} are expected. "
        f"Put quotes round cells that hold {separator!r}, or set {option('separator')} or {option('header')}"
    )


def _without_padding(text: str) -> str:
    if "\0" in text and "\0" in (text := re.sub(PADDING, "", text)):
        raise unread_format(None)
    return text


def _column_names(width: int) -> list[str]:
    return [f"c{at}" for at in range(width)]


def _unquote(cell: pl.Expr) -> pl.Expr:
    inside = cell.str.strip_chars(" ").str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
    text = pl.when(cell.str.contains(rf"\A *{_QUOTED} *\z")).then(inside).otherwise(cell)
    return pl.when(text != "").then(text)


def _find_usual_length(cells: pl.Series) -> int:
    """The number of cells that the header and every row fill, if that is also their usual length. Otherwise 0."""
    records = [record for record in cells.to_list() if sum(map(bool, record)) > 1]
    n_filled = {sum(map(bool, record)) for record in records}
    usual = Counter(map(len, records)).most_common(1)
    return usual[0][0] if usual and n_filled == {usual[0][0]} else 0


def _first_lines(text: str, n_records: int) -> str:
    """Enough for so many records, even if each takes several lines."""
    lines = re.match(rf"(?:[^\r\n]*[\r\n]+){{0,{4 * n_records}}}[^\r\n]*", text[:_HEAD_CHARACTERS])
    assert lines
    return lines[0]


def _find_separator(head: str) -> str:
    """The separator that gives most records the same number of cells. Commas lose ties, as they may be decimal."""
    scores = {separator: _score_separator(head, separator) for separator in _SEPARATORS if separator in head}
    best = max(scores, key=scores.__getitem__, default="\t")
    return best if scores.get(best, 0) > _LEAST_SCORE else "\t"


def _score_separator(head: str, separator: str) -> float:
    dialect = CsvDialect(separator)
    lines = dialect.split_records(head).head(HEAD_RECORDS).str.strip_chars_end("\r\n")
    records = [record for record in dialect.split_cells(lines).to_list() if any(cell.strip(' \t"') for cell in record)]
    lengths = Counter(len(record) for record in records if len(record) > 1)
    if not lengths:
        return 0.0
    width, count = lengths.most_common(1)[0]
    if separator == SPACES:  # Words in a single column are no table: there must be numbers.
        has_numbers = any(re.fullmatch(r"[-+.\deE]+", cell) for cell in records[-1])
        return _SPACES_WEIGHT * count / len(records) if has_numbers and len(records[0]) >= width - 1 else 0.0
    if separator == "," and width == 2 and "," not in head.partition("\n")[0] and _are_decimals(records[1:]):
        return 0.0
    share = (count + _UNEVEN_WEIGHT * (lengths.total() - count)) / len(records)
    if separator == "\t" and all(_SPACED_NUMBERS.search(line) for line in lines[len(lines) // 2 :] if line):
        return share / 2  # The tabs leave numbers together that spaces would part.
    return share * _COMMA_WEIGHT if separator == "," else share


def _are_decimals(records: list[list[str]]) -> bool:
    return all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(record)) for record in records)
