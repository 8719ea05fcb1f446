"""Copying a text file or a sheet record by record, each in its own words and with one more cell."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ..support.writing import PathLike
from .delimited import SPACES, CellGrid, CsvDialect, TextFile
from .layout import Layout
from .write_rows import RowQueue, inert_name, open_output, output_format, with_inert_answers


def write_text_copy(grid: CellGrid, layout: Layout, name: str, records: pl.LazyFrame, path: PathLike) -> None:
    """Copy the grid's file or sheet in UTF-8.

    ``records`` has the cells from the first row on, and then the answers, which are null beside blank lines and totals.
    """
    text, is_tsv = grid.text, output_format(path) == "tsv"
    top = grid.cells[: int(layout.rows[0])] if len(layout.rows) else grid.cells
    heading = pl.Series(
        "\0", [inert_name(name) if at == layout.header else None for at in range(top.height)], pl.String
    )
    below = with_inert_answers(records)
    with open_output(path) as out:
        if grid.needs_byte_order_mark:
            out.write(codecs.BOM_UTF8)
        if text is None or not copies_text(grid, path):
            separator, newline = "\t" if is_tsv else ",", text.newline if text else "\n"
            for part in (top.with_columns(heading).lazy(), below):
                out.flush()
                part.sink_csv(out, include_header=False, separator=separator, line_terminator=newline)
            return
        out.write(text.preamble.encode())
        widths = _widths(grid, layout)
        added = RowQueue(
            pl.concat(
                part.select(added=pl.last().cast(pl.String), width=pl.lit(width, pl.Int64))
                for part, width in zip((heading.to_frame().lazy(), below), widths, strict=True)
            )
        )
        for block in _read_records(text):
            out.write(_extended(block, added.take(len(block)), text.dialect.separator).encode())
        added.check_empty()


def copies_text(grid: CellGrid, path: PathLike) -> bool:
    """Whether the records are copied in their own words, as they are unless the copy needs another separator.

    A file of one column has no separator to keep: it is read by tabs only so that its commas part nothing.
    """
    if grid.text is None:
        return False
    if grid.separator != "\t":
        return output_format(path) != "tsv"
    return grid.text.width > 1 or Path(path).suffix.lower() != ".csv"


def _read_records(text: TextFile) -> Iterator[pl.Series]:
    """Blocks of records, each with its line end."""
    rest = ""
    for chunk in text.read_text():
        records = text.dialect.split_records(rest + chunk)
        rest = "".join(records.tail(1))  # It may go on in the next chunk.
        yield records.head(-1)
    yield text.dialect.split_records(rest)


def _widths(grid: CellGrid, layout: Layout) -> tuple[int, int]:
    """The number of cells that stand before the new one, above the first row and from it on."""
    assert grid.text
    dialect, width, last = grid.text.dialect, grid.cells.width, layout.columns[-1]
    if dialect.separator == SPACES or (dialect.separator == "\t" and last < dialect.usual_length < width):
        return 0, 0  # Cells that are lined up have no fixed places.
    if layout.header is not None and last == width - 1 > 0:
        *_, before, final = grid.cells.row(layout.header)
        if final is None and layout.names[-1] == before:
            return width - 1, width  # R writes no name above its row names.
    return width, width


def _count_cells(records: pl.Series, separator: str) -> pl.Series:
    counts = records.str.count_matches(separator, literal=True) + 1
    quoted = records.str.contains('"', literal=True).arg_true()
    if len(quoted):
        counts.scatter(quoted, CsvDialect(separator).split_cells(records.gather(quoted)).list.len())
    return counts.cast(pl.Int64)


def _extended(records: pl.Series, answers: pl.DataFrame, separator: str) -> str:
    """The records with their new cells. A short row is filled up first. A short title or blank line gets none."""
    text, added, width = pl.col("text"), pl.col("added"), pl.col("width")
    needs_quotes = added.str.contains_any([separator, '"', "\r", "\n", "\t"]) | added.str.starts_with(" ")
    cell = pl.when(needs_quotes).then('"' + added.str.replace_all('"', '""') + '"').otherwise(added.fill_null(""))
    body, n_lacking = text.str.strip_chars_end("\r\n"), (width - pl.col("n_cells")).clip(0)
    padding = pl.lit(separator * (answers["width"].to_numpy().max(initial=0) + 1)).str.head(n_lacking + 1)
    longer = pl.concat_str(body, padding, cell, text.str.strip_prefix(body))
    takes_cell = added.is_not_null() | ((width > 0) & (n_lacking == 0) & (body != ""))
    block = answers.with_columns(text=records, n_cells=_count_cells(records, separator))
    return block.select(pl.when(takes_cell).then(longer).otherwise(text).str.join()).item()
