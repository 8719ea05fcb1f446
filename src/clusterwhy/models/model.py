"""What rules and scorecards share: the ways in which they leave as a program, a column or a file."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

from ..support.progress import stage
from ..support.writing import PathLike, check_saved_output
from .conditions import Printable
from .recoding import Spellings, recode

if TYPE_CHECKING:
    import narwhals as nw

    from ..export.sql import Dialect
    from ..io.files import FileOptions
    from .ruleset import RuleSet
    from .scoretable import ScoreTable


class Model(Printable, frozen=True):
    """A :class:`RuleSet` or a :class:`ScoreTable`."""

    @property
    def _concrete(self) -> "RuleSet | ScoreTable":
        return cast("RuleSet | ScoreTable", self)

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the answers depend on."""
        return tuple(dict.fromkeys(column.input_name for column in self._concrete.inputs))

    def recode(self, spellings: Spellings | None = None, *, allow_new: str | Iterable[str] = ()) -> Self:
        """Say what the new values of a later table mean.

        Parameters
        ----------
        spellings : dict of str to dict, default=None
            For each column, or pattern such as ``q*``: each new spelling, and the known category that it means.
        allow_new : str or list of str, default=()
            The columns whose unknown values really are new categories, and so are never refused.

        Returns
        -------
        RuleSet or ScoreTable
            A copy, which predicts, saves and exports with these spellings as well as the fitted ones.

        Examples
        --------
        >>> import clusterwhy as cw
        >>> rules = cw.RuleList().fit({"plan": ["Plus", "Basic", "Free"] * 10}, [1, 0, 0] * 10).rules_
        >>> rules.recode({"plan": {"Premium": "Plus"}}).predict({"plan": ["Premium", "Free"]}).tolist()
        [1, 0]
        """
        return recode(self, self._concrete.inputs, spellings, allow_new)

    @stage("Writing SQL")
    def to_sql(self, dialect: "Dialect" = "duckdb") -> str:
        """Write the model as SQL.

        Parameters
        ----------
        dialect : str, default="duckdb"
            One of ``duckdb``, ``sqlite``, ``postgres``, ``mysql``, ``spark``, ``bigquery``, ``snowflake`` and
            ``tsql``, which is also spelled ``sqlserver``.

        Returns
        -------
        str
            One expression that gives the answers of :meth:`predict`.
        """
        from ..export.sql import to_sql

        return to_sql(self._concrete, dialect)

    def to_python(self) -> str:
        """Write the model as Python.

        Returns
        -------
        str
            A module with a function ``predict(row)``, which needs only the standard library. A scorecard's also has
            ``scores(row)``.
        """
        from ..export.python import to_python

        return to_python(self._concrete)

    def to_narwhals(self) -> "nw.Expr":
        """Write the model as an expression for any data frame library that narwhals supports.

        Returns
        -------
        narwhals.Expr
            The answers, named after the target, for a frame whose columns have the types seen in fitting.
        """
        from .applying import to_narwhals

        return to_narwhals(self._concrete)

    @stage("Writing the workbook")
    def to_excel(self, path: PathLike, *, n_rows: int = 1000, overwrite: bool = False) -> None:
        """Write the model as a workbook of live formulas: a form for one row, and a sheet for pasting many.

        Parameters
        ----------
        path : str or path-like
            The file to write. Its name ends in ``.xlsx``.
        n_rows : int, default=1000
            The pasted rows that have formulas ready. For more, fill them down.
        overwrite : bool, default=False
            Whether to replace an existing file, which could be the fitted table.
        """
        from ..explanation.gate import release
        from ..export.excel import to_excel

        to_excel(release(cast(Any, self)), path, n_rows=n_rows, overwrite=overwrite)

    @stage("Answering the rows")
    def apply(
        self,
        table: Any,
        output: PathLike | None = None,
        *,
        name: str | None = None,
        overwrite: bool = False,
        allow_empty: str | Iterable[str] = (),
        **options: "Unpack[FileOptions]",
    ) -> Any:
        """Append the answers to a table as one column, and keep every row and cell.

        Parameters
        ----------
        table : table or path
            A pandas, polars or pyarrow table, a polars LazyFrame, a DuckDB relation, a Spark DataFrame, or the path
            of a file or of a folder of Parquet files. Lazy tables and large files are streamed.
        output : path, optional
            A file to write, whole or not at all: Parquet, a workbook or text, as its name ends. Never the input.
        name : str, optional
            The new column's name. By default the model's target, numbered if the table has such a column.
        overwrite : bool, default=False
            Whether a lazy frame may replace an existing ``output``, which could be one of the files that it reads.
        allow_empty : str or list of str, default=()
            The columns that may have no value in any row. Otherwise a table of 50 rows or more is refused for such a
            column, unless a rule says what to do where it is missing.
        **options : dict
            How to read a file: the keywords of :func:`clusterwhy.read_table`.

        Returns
        -------
        table or None
            Without ``output``, a table of the type that came in, still lazy if it was. A path gives a LazyFrame.
        """
        from ..io.appending import append_column
        from .applying import answers_of

        answers = answers_of(self._concrete, allow_empty)
        return append_column(table, answers, output, name=name, overwrite=overwrite, **options)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model as JSON, for :func:`clusterwhy.load`.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        overwrite : bool, default=False
            Whether to replace a file that clusterwhy did not save, and so could be the fitted table.
        """
        from ..explanation.storage import save

        check_saved_output(path, overwrite=overwrite)
        save(self._concrete, path)


def open_path(X: Any) -> Any:
    """The columns of a file if ``X`` is its path, and otherwise ``X``."""
    if not isinstance(X, str | os.PathLike):
        return X
    from ..io.files import open_table

    return open_table(X)
