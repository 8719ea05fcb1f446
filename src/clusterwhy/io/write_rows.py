"""Writing typed rows to a new file, of the format that its name ends in."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

import narwhals as nw
import polars as pl

from ..data.conventions import HEAD_ROWS
from ..support.errors import InputError
from ..support.writing import PathLike, replacing
from .delimited import CHANGED
from .engines import collected, plain_errors, renamed

OutputFormat = Literal["text", "tsv", "xlsx", "parquet"]

BATCH_ROWS = 250_000  # Enough for a row group of Parquet to compress well.

_FORMATS: dict[str, OutputFormat] = {
    **dict.fromkeys((".csv", ".txt", ".dat", ".data", ""), "text"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    ".parquet": "parquet",
}
_DECIMAL_DIGITS = 38  # The most that a decimal type holds.


class RowQueue:
    """A query's rows in order, in pieces of any size, to pair with the pieces in which its file is copied."""

    def __init__(self, rows: pl.LazyFrame) -> None:
        self.batches = iter(rows.collect_batches(chunk_size=BATCH_ROWS, engine="streaming"))
        self.waiting = pl.DataFrame(schema=rows.collect_schema())

    def take(self, n_rows: int) -> pl.DataFrame:
        while self.waiting.height < n_rows:
            if (batch := next(self.batches, None)) is None:
                raise InputError(CHANGED)
            self.waiting = self.waiting.vstack(batch)
        taken, self.waiting = self.waiting[:n_rows], self.waiting[n_rows:]
        return taken

    def check_empty(self) -> None:
        if self.waiting.height or any(batch.height for batch in self.batches):
            raise InputError(CHANGED)


def output_format(path: PathLike) -> OutputFormat:
    ending = Path(path).suffix.lower()
    if ending not in _FORMATS:
        raise InputError(f"Cannot write {ending} files. End the name in .csv, .tsv, .xlsx or .parquet.")
    return _FORMATS[ending]


@contextmanager
def open_output(path: PathLike) -> Iterator[IO[bytes]]:
    with replacing(path) as scratch, plain_errors(), scratch.open("wb") as out:
        yield out


def write_rows(rows: pl.LazyFrame, path: PathLike) -> None:
    """Stream rows, whose last column is the new one, to a file."""
    kind = output_format(path)
    if Path(path).suffix.lower() == ".xlsm":
        raise InputError("Only the copy of a workbook can be an .xlsm file. End the name in .xlsx.")
    with open_output(path) as out:
        if kind == "parquet":
            rows.sink_parquet(out)
        elif kind == "xlsx":
            from .write_workbook import new_workbook

            out.write(new_workbook(rows))
        else:
            *names, added = rows.collect_schema().names()
            rows = renamed(with_inert_answers(rows), [*names, inert_name(added)])
            rows = rows.with_columns(pl.selectors.duration().dt.to_string("iso"))
            rows.sink_csv(out, separator="\t" if kind == "tsv" else ",")


def typed(rows: pl.LazyFrame, n_columns: int) -> pl.LazyFrame:
    """Text in the first columns as numbers or dates, where every cell of the column reads back the same."""
    head = collected(nw.from_native(rows.head(HEAD_ROWS)))
    texts = [at for at in range(n_columns) if head.dtypes[at] == pl.String]
    candidates = [(at, cast) for at in texts for cast in _casts(pl.nth(at), head.to_series(at))]
    for part in (head.lazy(), rows):  # The first rows rule out most candidates cheaply.
        if candidates:
            lossless = (cast.count() == pl.nth(at).count() for at, cast in candidates)
            found = collected(nw.from_native(part.select(test.alias(str(i)) for i, test in enumerate(lossless))))
            candidates = [candidate for candidate, holds in zip(candidates, found.row(0), strict=True) if holds]
    return rows.with_columns(*dict(reversed(candidates)).values())


def _casts(text: pl.Expr, head: pl.Series) -> list[pl.Expr]:
    """The types to try, best first. Each is null where its value would print as other text."""
    whole, number = text.cast(pl.Int64, strict=False), text.cast(pl.Float64, strict=False)
    day, moment = text.str.to_date("%F", strict=False), text.str.to_datetime("%F %T", strict=False)
    printed = number.cast(pl.String)
    casts: list[pl.Expr] = [
        pl.when(whole.cast(pl.String) == text).then(whole),
        pl.when((printed == text) | (printed == text + ".0")).then(number),
        pl.when(day.dt.to_string("%F") == text).then(day),
        pl.when(moment.dt.to_string("%F %T") == text).then(moment),
    ]
    places = head.str.extract(r"^-?\d+\.(\d+)$").str.len_bytes().drop_nulls()
    if len(places) and places[0] < _DECIMAL_DIGITS:  # Such as prices, which all have two places.
        fixed = text.cast(pl.Decimal(_DECIMAL_DIGITS, places[0]), strict=False)
        casts.append(pl.when(fixed.cast(pl.String) == text).then(fixed))
    return casts


def _inert(text: pl.Expr) -> pl.Expr:
    """Text that a spreadsheet will not take for a formula."""
    return pl.when(text.str.contains(r"^ *[-=+@\t\r]")).then("'" + text).otherwise(text).name.keep()


def inert_name(name: str) -> str:
    return pl.DataFrame({"name": [name]}).select(_inert(pl.col("name"))).item()


def with_inert_answers(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(_inert(pl.last())) if rows.collect_schema().dtypes()[-1] == pl.String else rows
