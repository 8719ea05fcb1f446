"""The smallest and largest tables that are read. Each limit is checked before the memory is taken."""

from ..support.errors import InputError

MAX_COLUMNS = 20_000
MAX_ROWS = 200_000_000
MAX_CELLS = 2_000_000_000
# A sheet or a text file is held as a full grid of text, however many of its cells are empty.
MAX_GRID_CELLS = 200_000_000
MAX_FILE_BYTES = 2**30

_STREAM = "Save it as Parquet, or pass a lazy frame: those are streamed."


def check_has_rows(n_rows: int) -> None:
    if not n_rows:
        raise InputError("The table has no rows.")


def check_shape(n_rows: int, n_columns: int, most_cells: int = MAX_CELLS) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"The table has {n_columns:,} columns or more, and the limit is {MAX_COLUMNS:,}.")
    if n_rows > MAX_ROWS or n_rows * n_columns > most_cells:
        raise InputError(
            f"The table spans {n_rows:,} rows and {n_columns:,} columns, and the limit in memory is "
            f"{MAX_ROWS:,} rows and {most_cells:,} cells. Remove any stray cell far from it. {_STREAM}"
        )


def check_bytes(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise InputError(f"Unpacked, the file is over the limit of {MAX_FILE_BYTES // 2**20:,} MB in memory. {_STREAM}")
