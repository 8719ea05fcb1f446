"""``clusterwhy apply``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..support.writing import check_output
from .options import ReadingOptions, UseScorecard
from .recode_options import AllowNew, Recode, load_recoded


def apply(
    rules: Path,
    file: Path,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    column: str | None = None,
    scorecard: UseScorecard = False,
    recode: Recode = (),
    allow_new: AllowNew = (),
    allow_empty: tuple[str, ...] = (),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Copy a table, with the answer of saved rules for each row as one more column.

    Example: clusterwhy apply rules.json customers.csv -o labelled.csv

    Parameters
    ----------
    rules
        A file that explain or extract saved.
    file
        A CSV, Excel or Parquet file, or a folder of Parquet files. Large ones are streamed.
    output
        The file to write: .csv, .tsv, .xlsx or .parquet. It cannot be the input.
    column
        The new column's name. By default it is cluster, or the name of the model's target.
    allow_empty
        A column of the rules that is meant to have no value in any row. Can be repeated.
    """
    check_output(output, rules, file)
    from ..explanation.storage import model_of

    saved = load_recoded(rules, recode, allow_new)
    model_of(saved, scorecard=scorecard).apply(file, output, name=column, allow_empty=allow_empty, **reading.keywords)
